/* SplitMix64 (Steele, Lea and Flood): repeatable numbers for benchmarks and tests, never for keys. */
#pragma once

#include <stdint.h>

static inline uint64_t seeded_random(uint64_t *state) {
    uint64_t z = *state += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
}
