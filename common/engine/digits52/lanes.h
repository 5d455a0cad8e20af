/* The few operations on eight 64-bit lanes that the 52-bit product is written over: AVX-512 IFMA, or a
 * portable twin that lets every machine test its logic. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/inline.h"

enum { LANES = 8, DIGIT_BITS = 52, SPARE_BITS = 64 - DIGIT_BITS };
#define DIGIT_MASK (((uint64_t)1 << DIGIT_BITS) - 1)

__extension__ typedef unsigned __int128 wide;
typedef struct {
    uint64_t low, high;
} halves;

/* The two digits of a * b. With b raised by SPARE_BITS, they fall into the two words of the product. */
INLINE halves split_product(uint64_t a, uint64_t raised_b) {
#ifdef LANES_AVX512 /* GCC keeps a 128-bit value in a fixed pair of registers, and runs out of those */
    uint64_t low;
    uint64_t high;
    __asm__("mulx %3, %0, %1" : "=r"(low), "=r"(high) : "d"(raised_b), "rm"(a));
    return (halves){low >> SPARE_BITS, high};
#else
    wide product = (wide)a * raised_b;
    return (halves){(uint64_t)product >> SPARE_BITS, (uint64_t)(product >> 64)};
#endif
}

#ifdef LANES_AVX512
#include <immintrin.h>
typedef __m512i lanes;
INLINE lanes broadcast(uint64_t x) { return _mm512_set1_epi64((long long)x); }
INLINE lanes add(lanes a, lanes b) { return _mm512_add_epi64(a, b); }
INLINE lanes add_low(lanes sum, lanes a, lanes b) { return _mm512_madd52lo_epu64(sum, a, b); }
INLINE lanes add_high(lanes sum, lanes a, lanes b) { return _mm512_madd52hi_epu64(sum, a, b); }
INLINE lanes shift_down(lanes x, lanes above) { return _mm512_alignr_epi64(above, x, 1); }
INLINE lanes shift_up(lanes x, lanes below) { return _mm512_alignr_epi64(x, below, LANES - 1); }
INLINE lanes digits_of(lanes x) { return _mm512_and_si512(x, broadcast(DIGIT_MASK)); }
INLINE lanes carries_of(lanes x) { return _mm512_srli_epi64(x, DIGIT_BITS); }
INLINE lanes either(lanes a, lanes b) { return _mm512_or_si512(a, b); }
INLINE bool has_carries(lanes x) { return _mm512_cmpgt_epu64_mask(x, broadcast(DIGIT_MASK)) != 0; }
INLINE uint64_t second_lane(lanes x) { return (uint64_t)_mm_extract_epi64(_mm512_castsi512_si128(x), 1); }
#else
typedef struct {
    uint64_t at[LANES];
} lanes;

#define EACH_LANE(value)                                                                                               \
    lanes result;                                                                                                      \
    for (int i = 0; i < LANES; i++) result.at[i] = (value);                                                            \
    return result

INLINE halves lane_product(lanes a, lanes b, int i) {
    return split_product(a.at[i] & DIGIT_MASK, b.at[i] << SPARE_BITS);
}
INLINE lanes broadcast(uint64_t x) { EACH_LANE(x); }
INLINE lanes add(lanes a, lanes b) { EACH_LANE(a.at[i] + b.at[i]); }
INLINE lanes add_low(lanes sum, lanes a, lanes b) { EACH_LANE(sum.at[i] + lane_product(a, b, i).low); }
INLINE lanes add_high(lanes sum, lanes a, lanes b) { EACH_LANE(sum.at[i] + lane_product(a, b, i).high); }
INLINE lanes shift_down(lanes x, lanes above) { EACH_LANE(i + 1 < LANES ? x.at[i + 1] : above.at[0]); }
INLINE lanes shift_up(lanes x, lanes below) { EACH_LANE(i ? x.at[i - 1] : below.at[LANES - 1]); }
INLINE lanes digits_of(lanes x) { EACH_LANE(x.at[i] & DIGIT_MASK); }
INLINE lanes carries_of(lanes x) { EACH_LANE(x.at[i] >> DIGIT_BITS); }
INLINE lanes either(lanes a, lanes b) { EACH_LANE(a.at[i] | b.at[i]); }
INLINE uint64_t second_lane(lanes x) { return x.at[1]; }

INLINE bool has_carries(lanes x) {
    uint64_t all = 0;
    for (int i = 0; i < LANES; i++) all |= x.at[i];
    return all > DIGIT_MASK;
}
#endif

INLINE lanes load(const uint64_t *from) {
    lanes x;
    memcpy(&x, from, sizeof x);
    return x;
}

INLINE void store(uint64_t *to, lanes x) { memcpy(to, &x, sizeof x); }
