/* The clocks that every timing reads, in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

static inline uint64_t ns_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline uint64_t clock_ns(void) { return ns_on(CLOCK_MONOTONIC); }
/* How long the calling thread has had a CPU. */
static inline uint64_t thread_cpu_ns(void) { return ns_on(CLOCK_THREAD_CPUTIME_ID); }
