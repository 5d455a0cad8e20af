/* Random pauses that shake out races in tests. */
#pragma once

#include "base/clock.h"
#include "base/random.h"

/* One call in 16 stands still for up to 20 microseconds. */
static inline void jitter_pause(uint64_t *state) {
    uint64_t draw = seeded_random(state);
    if (draw % 16) return;
    uint64_t until = clock_ns() + (draw >> 32) % 20000;
    while (clock_ns() < until) {}
}
