#include "team/waiter.h"

#include <sched.h>

enum {
    SPIN_POLLS = 256,     /* a few microseconds */
    YIELD_NS = 100000000, /* past this, waking late from a nap adds about 0.1% to the wait */
    NAP_NS = 50000,
    LONG_NAP_NS = 1000000, /* from ten times YIELD_NS on */
};

static void relax_cpu(void) {
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

void waiter_pause(waiter *wait) {
    if (!wait->polls) wait->resumed = profile_switch(wait->account, wait->charged);
    if (wait->polls < SPIN_POLLS) {
        if (++wait->polls == SPIN_POLLS) wait->began = clock_ns();
        relax_cpu();
        return;
    }
    uint64_t waited = clock_ns() - wait->began;
    if (waited < YIELD_NS)
        sched_yield();
    else
        nanosleep(&(struct timespec){.tv_nsec = waited / 10 < YIELD_NS ? NAP_NS : LONG_NAP_NS}, NULL);
}
