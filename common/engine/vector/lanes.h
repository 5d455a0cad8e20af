/* The few operations on vectors of doubles that the transform and the doubles method are written over: AVX-512,
 * AVX2, NEON, or portable C. The compiler must not fuse or reorder anything here: see rounding.h. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/inline.h"

#ifdef NDEBUG
#define UNROLLED _Pragma("GCC unroll 8")
#else /* with sanitizers, unrolling would double the time of the whole build */
#define UNROLLED
#endif
#define ROLLED _Pragma("GCC unroll 1")

/* Adding this leaves no bits below the units, for anything of magnitude below 2^51. */
#define ROUNDER 0x1.8p52

#if defined(LANES_AVX512)
#include <immintrin.h>
enum { LANES = 8 };
typedef double lanes __attribute__((vector_size(64))); /* GCC 7 to 9 cannot fill a struct with __m512d values */
INLINE lanes broadcast(double x) { return _mm512_set1_pd(x); }
INLINE lanes exact_fma(lanes a, lanes b, lanes c) { return _mm512_fmadd_pd(a, b, c); }
INLINE lanes fused_add(lanes a, lanes b, lanes c) { return _mm512_fmadd_pd(a, b, c); }
INLINE lanes fused_take(lanes a, lanes b, lanes c) { return _mm512_fnmadd_pd(a, b, c); }

INLINE lanes shift_up(lanes x, lanes below) {
    return _mm512_castsi512_pd(_mm512_alignr_epi64(_mm512_castpd_si512(x), _mm512_castpd_si512(below), LANES - 1));
}

INLINE void transpose(lanes v[LANES]) {
    lanes pairs[LANES];
    lanes quads[LANES];
    UNROLLED for (int i = 0; i < LANES; i += 2) {
        pairs[i] = _mm512_unpacklo_pd(v[i], v[i + 1]);
        pairs[i + 1] = _mm512_unpackhi_pd(v[i], v[i + 1]);
    }
    UNROLLED for (int j = 0; j < 4; j++) {
        int i = j / 2 * 4 + j % 2;
        quads[i] = _mm512_shuffle_f64x2(pairs[i], pairs[i + 2], 0x88);
        quads[i + 2] = _mm512_shuffle_f64x2(pairs[i], pairs[i + 2], 0xdd);
    }
    UNROLLED for (int i = 0; i < 4; i++) {
        v[i] = _mm512_shuffle_f64x2(quads[i], quads[i + 4], 0x88);
        v[i + 4] = _mm512_shuffle_f64x2(quads[i], quads[i + 4], 0xdd);
    }
}

#elif defined(LANES_AVX2)
#include <immintrin.h>
enum { LANES = 4 };
typedef double lanes __attribute__((vector_size(32))); /* nor with __m256d values */
INLINE lanes broadcast(double x) { return _mm256_set1_pd(x); }
INLINE lanes exact_fma(lanes a, lanes b, lanes c) { return _mm256_fmadd_pd(a, b, c); }
INLINE lanes fused_add(lanes a, lanes b, lanes c) { return _mm256_fmadd_pd(a, b, c); }
INLINE lanes fused_take(lanes a, lanes b, lanes c) { return _mm256_fnmadd_pd(a, b, c); }
INLINE lanes shift_up(lanes x, lanes below) { return _mm256_shuffle_pd(_mm256_permute2f128_pd(below, x, 0x21), x, 5); }

INLINE void transpose(lanes v[LANES]) {
    lanes even_low = _mm256_unpacklo_pd(v[0], v[1]);
    lanes odd_low = _mm256_unpackhi_pd(v[0], v[1]);
    lanes even_high = _mm256_unpacklo_pd(v[2], v[3]);
    lanes odd_high = _mm256_unpackhi_pd(v[2], v[3]);
    v[0] = _mm256_permute2f128_pd(even_low, even_high, 0x20);
    v[1] = _mm256_permute2f128_pd(odd_low, odd_high, 0x20);
    v[2] = _mm256_permute2f128_pd(even_low, even_high, 0x31);
    v[3] = _mm256_permute2f128_pd(odd_low, odd_high, 0x31);
}

#elif defined(__aarch64__) && !defined(PORTABLE_LANES)
#include <arm_neon.h> /* which every 64-bit ARM has, so this is its portable kernel */
enum { LANES = 2 };
typedef float64x2_t lanes;
INLINE lanes broadcast(double x) { return vdupq_n_f64(x); }
INLINE lanes exact_fma(lanes a, lanes b, lanes c) { return vfmaq_f64(c, a, b); }
INLINE lanes fused_add(lanes a, lanes b, lanes c) { return vfmaq_f64(c, a, b); }
INLINE lanes fused_take(lanes a, lanes b, lanes c) { return vfmsq_f64(c, a, b); }
INLINE lanes shift_up(lanes x, lanes below) { return vextq_f64(below, x, 1); }

INLINE void transpose(lanes v[LANES]) {
    lanes first = vzip1q_f64(v[0], v[1]);
    v[1] = vzip2q_f64(v[0], v[1]);
    v[0] = first;
}

#else
/* Two lanes suit SSE2. A test builds this with eight, as the twin of AVX-512. */
#ifndef PORTABLE_LANES
#define PORTABLE_LANES 2
#endif
enum { LANES = PORTABLE_LANES };
typedef double lanes __attribute__((vector_size(LANES * sizeof(double))));

#define EACH_LANE(value)                                                                                               \
    lanes result = {0};                                                                                                \
    UNROLLED for (int i = 0; i < LANES; i++) result[i] = (value);                                                      \
    return result

INLINE lanes broadcast(double x) { EACH_LANE(x); }
INLINE lanes shift_up(lanes x, lanes below) { EACH_LANE(i ? x[i - 1] : below[LANES - 1]); }
INLINE lanes column_of(const lanes rows[LANES], int column) { EACH_LANE(rows[i][column]); }

/* This one rounds only once, however slowly. The next two are not fused, which the bound in fft.h allows for. */
INLINE lanes exact_fma(lanes a, lanes b, lanes c) { EACH_LANE(__builtin_fma(a[i], b[i], c[i])); }
INLINE lanes fused_add(lanes a, lanes b, lanes c) { return a * b + c; }
INLINE lanes fused_take(lanes a, lanes b, lanes c) { return c - a * b; }

INLINE void transpose(lanes v[LANES]) {
    lanes rows[LANES];
    UNROLLED for (int i = 0; i < LANES; i++) rows[i] = v[i];
    UNROLLED for (int i = 0; i < LANES; i++) v[i] = column_of(rows, i);
}
#endif

INLINE lanes load(const double *from) {
    lanes x;
    memcpy(&x, from, sizeof x);
    return x;
}

INLINE void store(double *to, lanes x) { memcpy(to, &x, sizeof x); }

/* An integer nearest to a * b, whose magnitude is below 2^51. */
INLINE lanes round_product(lanes a, lanes b) { return fused_add(a, b, broadcast(ROUNDER)) - broadcast(ROUNDER); }
