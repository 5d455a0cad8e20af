/* How a binary ends when it cannot go on: it says why, and ends all its workers. So the front end, RSA and the search
 * for primes never hand "out of memory" up. libmont must not exit, and links none of this. */
#pragma once

#include <stdbool.h>

typedef struct fatal_hooks {
    const char *program;
    void (*end_all_ranks)(void);         /* may be NULL */
    const char *(*window_problem)(void); /* says why the last shared window could not be had, or "". May be NULL */
} fatal_hooks;

/* From now on, a pool that runs out of memory ends the program too. */
void fatal_start(fatal_hooks hooks);

_Noreturn void fatal(const char *problem);
_Noreturn void fatal_out_of_memory(void);

/* This takes the result of a function that libmont shares, which is false if memory ran out. */
static inline void need_memory(bool has_it) {
    if (!has_it) fatal_out_of_memory();
}
