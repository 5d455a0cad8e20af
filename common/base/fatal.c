#include "base/fatal.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "base/pool.h"

static fatal_hooks ending = {.program = "montbench"};

void fatal_start(fatal_hooks hooks) {
    ending = hooks;
    pool_failure_handler = fatal_out_of_memory;
}

void fatal(const char *problem) {
    static pthread_mutex_t first_thread = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&first_thread);
    fprintf(stderr, "%s: %s\n", ending.program, problem);
    if (ending.end_all_ranks) ending.end_all_ranks();
    _exit(1);
}

void fatal_out_of_memory(void) {
    const char *of_window = ending.window_problem ? ending.window_problem() : "";
    fatal(*of_window ? of_window : "out of memory");
}
