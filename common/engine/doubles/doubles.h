/* Modular products on vectors of doubles, for RSA's sizes. They have no Montgomery form, and no chain of quotient
 * digits.
 *
 * A number is a polynomial in B = 2^b, with signed digits of about 47 bits. N fits K digits with 8 bits to spare, and
 * an element has K + 1. A product takes two steps:
 *   1. t = a * b, which has 2K + 2 digits;
 *   2. r = t's lowest K digits + the sum of t[K+i] * row[i], where row[i] = B^(K+i) mod N comes from a table.
 * Each row is below N in magnitude. So r is below (K + 2) * B/2 * N + B^K, and its top digit is below B/4.
 *
 * Two digits have a product of 94 bits, and a double holds 53. So a column of products keeps two sums (after Emmart,
 * Zheng and Weems, ARITH 2018). `high` starts from a bias of 1.5 * 2^52 * U. Its last place is then worth U, and a
 * fused multiply-add (FMA) into it rounds the product to a multiple of U. A second FMA recovers what was rounded off,
 * at most U/2, and that goes into `low`. Nothing is lost while `high` moves by less than 2^51 * U, and `low` stays
 * below 2^53.
 *
 * Step 2 takes its m = ceil((K + 2) / 2) pairs of rows by Winograd's rule (1968), with one product for each pair:
 *   x0 * y0 + x1 * y1 = (x0 + y1) * (x1 + y0) - x0 * x1 - y0 * y1.
 * The x are digits of t, so the sum of x0 * x1 is the same for all columns. The y are from the table, so the sum of
 * y0 * y1 is known in advance.
 *
 * The bound. A digit is at most B/2 + 2^53/B, so its square is B^2/4, give or take one part in 2^35.
 *  - Step 1 has U = B, and under 2m products in a column. `high` moves by under m B^2 / 2, and |low| < m B. A square
 *    has half the products, some of them halved, and so keeps the bit that those need.
 *  - Step 2 has U = 2B, and m products of up to B^2. `high` moves by up to m B^2. `low` starts from two digits, gains
 *    m B, and loses the m B / 2 of the x0 * x1. The column below adds its `high`, less the x0 * x1, over B: 3m B / 4.
 * The last is the largest. So every sum is exact if (9m / 4 + 2) * B <= 2^53. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "kernel/isa.h"

enum {
    DOUBLES_LEAST_BITS = 128, /* making the table needs three digits of N */
    DOUBLES_MOST_BITS = 5000,
    DOUBLES_MOST_DIGITS = 110, /* the K of that size */
    DOUBLES_SPARE_BITS = 8,
    DOUBLES_MARGIN_VECTORS = 4, /* of zeros, before and after an element's digits */
};

/* The bound above. */
static inline bool doubles_are_exact(size_t digits, unsigned bits) {
    uint64_t pairs = (digits + 3) / 2;
    return (9 * pairs + 8) << bits <= (uint64_t)1 << 55;
}

typedef struct doubles_modulus {
    size_t digits;         /* K */
    size_t columns;        /* K, rounded up to whole vectors */
    size_t rows;           /* 2m */
    double base, fraction; /* B and 1/B */
    double one;            /* which the compiler must not know to be 1 */
    double *n;             /* an element */
    double *table;         /* `rows` times `columns` digits */
    double *offset;        /* an element: minus the columns' sums of y0 * y1 */
    double *is_low;        /* 1 for each of the lowest K columns, and 0 above */
} doubles_modulus;

/* These point to the first digit of an element, behind its margin. They need rounding to nearest. */
typedef struct doubles_kernel {
    isa set;
    size_t lanes;
    /* Fills the table and the offset, which start as zeros. `scratch` is an element of zeros. */
    void (*make_table)(const doubles_modulus *mod, double *scratch);
    /* r may be a or b. If a is b, it squares. */
    void (*multiply)(const doubles_modulus *mod, double *r, const double *a, const double *b);
} doubles_kernel;

const doubles_kernel *doubles_kernel_select(isa ceiling);
