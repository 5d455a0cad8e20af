#include "team/waiter.h"

#include <sched.h>

enum {
    SPIN_NS = 8000,       /* by the clock, since a poll takes from 1 to 100 ns, by CPU and runtime */
    POLLS_A_LOOK = 32,    /* between two looks at the clock */
    YIELD_NS = 100000000, /* past this, waking late from a nap adds about 0.1% to the wait */
    NAP_NS = 10000,
    LONG_NAP_NS = 1000000, /* from ten times YIELD_NS on */

    SLOW_YIELD_NS = 1000000,
    SLOW_YIELD_SCORE = 16, /* against -1 for a quick one, so a worker with a core to itself stays near 0 */
    CROWDED_SCORE = 6 * SLOW_YIELD_SCORE,
    CROWDED_NS = 300000000,
};

static void relax_cpu(void) {
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static _Thread_local bool stays_awake, dozes;

void waiter_stay_awake(bool wanted) { stays_awake = wanted; }
void waiter_doze(bool wanted) { dozes = wanted; }

/* Yielding to a busy stranger gives away a whole time slice, whereas a sleeper is woken ahead of it. So once
 * yields are often slow, this declines to yield for a while. */
static bool try_yield(uint64_t now) {
    static _Thread_local unsigned score;
    static _Thread_local uint64_t crowded_until;
    if (now < crowded_until && !stays_awake) return false;
    sched_yield();
    if (clock_ns() - now > SLOW_YIELD_NS)
        score += SLOW_YIELD_SCORE;
    else if (score)
        score--;
    if (score >= CROWDED_SCORE) {
        score = 0;
        crowded_until = now + CROWDED_NS;
    }
    return true;
}

void waiter_pause(waiter *wait) {
    if (!wait->polls) wait->resumed = profile_switch(wait->account, wait->charged);
    if (!wait->has_spun) {
        relax_cpu();
        if (++wait->polls % POLLS_A_LOOK) return;
        if (!wait->began)
            wait->began = clock_ns();
        else
            wait->has_spun = clock_ns() - wait->began >= SPIN_NS;
        return;
    }
    uint64_t now = clock_ns();
    uint64_t waited = now - wait->began;
    if (dozes || waited >= YIELD_NS || !try_yield(now))
        nanosleep(&(struct timespec){.tv_nsec = waited / 10 < YIELD_NS ? NAP_NS : LONG_NAP_NS}, NULL);
}
