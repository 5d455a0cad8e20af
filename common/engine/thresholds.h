/* Where the auto engine changes its method or takes another thread. docs/algorithms.md says how each was set. */
#pragma once

#include "base/word.h"
#include "kernel/isa.h"

/* From here, Newton's iteration beats long division. */
enum { NEWTON_BITS = 6000 };

/* Up to here, a long division takes a residue out of Barrett's reduction sooner than one more product does. */
enum { DIVIDING_EXPORT_BITS = 20000 };

/* Rough costs, which choose between the transform's two reductions. */
enum { LEAST_MCLAUGHLIN_PRODUCTS = 100 };
#define BARRETT_NS_A_DIGIT 9.0 /* of one squaring */
#define MCLAUGHLIN_SHARE 0.78  /* of that time, at the same length */
#define GCD_NS_A_BIT 3.0
#define GCD_NS_A_SQUARE_BIT 0.0017

/* A job with fewer products would not repay waking a second thread, and measuring how near it is. */
enum { LEAST_SHARED_PRODUCTS = 8 };

/* An exponent with fewer ones has too few multiplications to hand them to a second thread. */
enum { LEAST_RELAYED_ONES = 48 };

/* From here, the transform is likely to take McLaughlin's product. */
enum { MANY_PRODUCTS = 1000 };

/* Cores that share a cache meet within this. Between others, a line takes several times as long. */
enum { NEAR_BARRIER_NS = 130 };

/* Below this, a product on doubles is too quick to be handed to a core that is not near. */
enum { FAR_RELAY_DOUBLES_BITS = 3000 };

/* A job with fewer products would not repay the table of the doubles method. */
enum { LEAST_DOUBLES_PRODUCTS = 16 };

#define NEVER SIZE_MAX

typedef struct thresholds {
    size_t ifma_bits;        /* from here, 52-bit digits beat 64-bit words */
    size_t doubles_bits;     /* from here, digits in doubles do */
    size_t doubles_end_bits; /* up to here, where their table is too far out of the first cache */
    size_t fft_bits;         /* from here, the transform beats words */
    size_t long_fft_bits;    /* or from here, for MANY_PRODUCTS */
    size_t relay_bits;       /* from here, a second thread gains by taking the multiplications of a power */
    size_t near_bits;        /* from here, it gains more by sharing each product, if the cores are near */
    size_t two_thread_bits;  /* from here, that holds wherever they are */
    size_t bits_a_thread;    /* and with this many bits for each, from four or more */
} thresholds;

/* `set` is the highest in use. */
static inline const thresholds *thresholds_for(isa set) {
    static const thresholds table[ISA_COUNT] = {
        [ISA_PORTABLE] = {NEVER, NEVER, NEVER, 2113, 2113, 1600, 30000, 70000, 32768},
        [ISA_ADX] = {NEVER, NEVER, NEVER, 6400, 6400, 1600, 30000, 70000, 32768},
        [ISA_AVX2] = {NEVER, 513, 4161, 2753, 2305, 1600, 48000, 150000, 131072},
        [ISA_IFMA] = {449, NEVER, NEVER, 5407, 5407, 4096, 64000, 250000, 262144},
    };
#if defined(__x86_64__) /* the first Zen takes an AVX2 vector in two halves */
    static const thresholds first_zen = {NEVER, NEVER, NEVER, 5000, 3585, 1600, 48000, 150000, 131072};
    if (set == ISA_AVX2 && __builtin_cpu_is("znver1")) return &first_zen;
#elif defined(__aarch64__)
    static const thresholds neon = {NEVER, 513, 3000, 2113, 2113, 1600, 30000, 70000, 32768};
    if (set == ISA_PORTABLE) return &neon;
#endif
    return &table[set];
}
