/* The few operations on vectors of doubles that the transform is written over: AVX-512, AVX2, or a
 * portable twin of the widest. Every value is an integer of magnitude below 2^53, so sums are exact.
 * The compiler must not fuse or reorder anything here: see rounding.h. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 8")

/* Adding this leaves no bits below the units, for anything of magnitude below 2^51. */
#define ROUNDER 0x1.8p52

#if defined(LANES_AVX512)
#include <immintrin.h>
enum { LANES = 8 };
typedef __m512d lanes;
INLINE lanes broadcast(double x) { return _mm512_set1_pd(x); }
INLINE lanes fused_add(lanes a, lanes b, lanes c) { return _mm512_fmadd_pd(a, b, c); }
INLINE lanes fused_take(lanes a, lanes b, lanes c) { return _mm512_fnmadd_pd(a, b, c); }
INLINE lanes product_error(lanes a, lanes b, lanes rounded) { return _mm512_fmsub_pd(a, b, rounded); }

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
typedef __m256d lanes;
INLINE lanes broadcast(double x) { return _mm256_set1_pd(x); }
INLINE lanes fused_add(lanes a, lanes b, lanes c) { return _mm256_fmadd_pd(a, b, c); }
INLINE lanes fused_take(lanes a, lanes b, lanes c) { return _mm256_fnmadd_pd(a, b, c); }
INLINE lanes product_error(lanes a, lanes b, lanes rounded) { return _mm256_fmsub_pd(a, b, rounded); }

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

#else
#define LANES_PORTABLE
enum { LANES = 8 };
typedef double lanes __attribute__((vector_size(LANES * sizeof(double))));
INLINE lanes broadcast(double x) { return (lanes){x, x, x, x, x, x, x, x}; }

/* Unfused, so its callers pass exact products, or allow for one more rounding. */
INLINE lanes fused_add(lanes a, lanes b, lanes c) { return a * b + c; }
INLINE lanes fused_take(lanes a, lanes b, lanes c) { return c - a * b; }

/* Dekker's exact product, which needs no fused multiply-add. */
INLINE lanes product_error(lanes a, lanes b, lanes rounded) {
    lanes a_wide = a * broadcast(0x1p27 + 1);
    lanes b_wide = b * broadcast(0x1p27 + 1);
    lanes a_high = a_wide - (a_wide - a);
    lanes b_high = b_wide - (b_wide - b);
    lanes a_low = a - a_high;
    lanes b_low = b - b_high;
    return ((a_high * b_high - rounded) + a_high * b_low + a_low * b_high) + a_low * b_low;
}

INLINE void transpose(lanes v[LANES]) {
    double cells[LANES][LANES];
    memcpy(cells, v, sizeof cells);
    for (int i = 0; i < LANES; i++)
        for (int j = 0; j < LANES; j++) v[i][j] = cells[j][i];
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

typedef struct prime_field {
    lanes p, inverse;
} prime_field;

INLINE prime_field field_of(double p) { return (prime_field){broadcast(p), broadcast(1 / p)}; }

/* x mod p, of magnitude barely above p/2, for |x| < 16p. */
INLINE lanes reduce(lanes x, prime_field f) { return fused_take(round_product(x, f.inverse), f.p, x); }

/* a * b mod p, for |a * b| < 4p^2. With p < 2^49, its magnitude is at most p/2 + 3|a * b| / 16p. */
INLINE lanes multiply_mod(lanes a, lanes b, prime_field f) {
    lanes rounded = a * b;
    lanes quotient = round_product(rounded, f.inverse);
#ifdef LANES_PORTABLE /* the remainder is small, so the low 64 bits of both products give it */
    lanes rest = rounded;
    for (int i = 0; i < LANES; i++)
        rest[i] = (double)(int64_t)((uint64_t)(int64_t)a[i] * (uint64_t)(int64_t)b[i] -
                                    (uint64_t)(int64_t)quotient[i] * (uint64_t)(int64_t)f.p[i]);
    return rest;
#else
    return fused_take(quotient, f.p, rounded) + product_error(a, b, rounded);
#endif
}
