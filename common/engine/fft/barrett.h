/* Modular products by Barrett's reduction on the transform. The auto engine and the ntt engine both use this.
 *
 * They are taken modulo M, which is N shifted up to fill exactly k = n - 2 digits. So every cut falls at the same
 * columns, whatever N is. An element is a residue t with |t| < M, in signed digits and with no Montgomery factor.
 * With mu = B^(2k+1) / M, a product takes three steps:
 *   1. top = a*b / B^(k-1), keeping a*b modulo B^n + 1 as well;
 *   2. q = top * mu / B^n, which is within 0.54 of a*b / M;
 *   3. t = a*b - q*M. Since |t| < 0.54 M, its value modulo B^n + 1 settles it, and half the length is enough.
 * The transforms of mu and -M are made once. */
#pragma once

#include "engine/engine.h"
#include "engine/fft/fft.h"

typedef struct barrett {
    context base;
    const fft_kernel *transforms;
    digit_format format;
    size_t shift; /* M = N * 2^shift */
    number m;
    word *scratch; /* as long as M */

    /* The engine sets these three. whole->n is how many columns the arrays hold. */
    const fft_plan *whole, *half;
    convolver *convolve;

    double *mu, *negated_m; /* transformed */
    double *work, *other, *folded, *upper;
    double *between; /* top, then q */
    double *extra;   /* the engine's own */
} barrett;

/* Sets the format, for a modulus of at least that many bits, and M. False if memory runs out, as for the next. */
bool barrett_scale(barrett *self, isa ceiling, size_t least_bits);

/* In doubles. */
typedef struct array_lengths {
    size_t mu, negated_m, packed, extra;
} array_lengths;

bool barrett_make_arrays(barrett *self, array_lengths of, team *lenders /* may be NULL */);

/* One worker's part. The caller has set the mode of rounding. */
void barrett_product(const barrett *self, const fft_share *own, double *r, const double *a, const double *b);

/* 2^shift, in `scratch`. */
number barrett_scale_factor(const barrett *self);

/* r = a mod N, from all n digits of the element a * 2^shift. */
void barrett_unscale(const barrett *self, word *r, const double *digits);
