/* Montgomery products on 52-bit digits, with R = 2^(52d) above 4N, so that values below 2N stay below 2N. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { MOST_VECTORS = 20, DIGITS52_MAX_BITS = MOST_VECTORS * 8 * 52 - 2 }; /* the sums must fit the registers */

enum { MOST_SQUARED_VECTORS = 13 }; /* a squaring's code grows quadratically, and the transform takes over here */

typedef struct modulus52 {
    size_t digits; /* d */
    uint64_t n0;   /* -1/N mod 2^52 */
    uint64_t *n;
} modulus52;

/* r = a*b/R mod N. Each array is padded with zeros to whole vectors, and r may be a or b. */
typedef void product52(const modulus52 *mod, uint64_t *r, const uint64_t *a, const uint64_t *b);

/* Returns the product for a modulus that fills this many vectors. */
product52 *product52_ifma(size_t vectors);
