/* Where the auto engine changes its method or takes another thread. docs/auto.md says how each was set. */
#pragma once

#include "base/word.h"
#include "kernel/isa.h"

/* A row on its own costs as much as this many more words in it, and rows in blocks of eight do not. */
enum { ROW_OVERHEAD_WORDS = 9 };

typedef struct thresholds {
    size_t ifma_bits;       /* from here, 52-bit digits beat 64-bit words */
    size_t ntt_bits;        /* from here, the transform beats all else */
    size_t newton_bits;     /* from here, Newton's iteration beats long division */
    size_t two_thread_bits; /* from here, the transform gains from a second thread */
    size_t bits_a_thread;   /* and with this many bits for each, from four or more */
} thresholds;

/* `set` is the highest in use. */
static inline const thresholds *thresholds_for(isa set) {
    static const thresholds table[ISA_COUNT] = {
        [ISA_PORTABLE] = {SIZE_MAX, 14000, 100000, 14000, 16384},
        [ISA_ADX] = {SIZE_MAX, 38000, 250000, 38000, 16384},
        [ISA_AVX2] = {SIZE_MAX, 6700, 40000, 66000, 65536},
        [ISA_IFMA] = {400, 8319, 40000, 132000, 131072},
    };
    return &table[set];
}
