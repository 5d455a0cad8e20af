/* The assembly behind the word method, for CPUs with ADX. */
#pragma once

#include "base/word.h"

/* r = a*b/R mod n, fully reduced. r may be a or b. */
typedef void short_product(word *r, const word *a, const word *b, const word *n, word n0);

/* In these four, w is the kernel's width, and length is a positive multiple of it. */

/* t[0..length + w) = t[0..length) + x * y[0..w) */
typedef void block_multiply(word *t, const word *x, size_t length, const word *y);
/* The same for the products x[j] * x[k] with k < j and k < w. */
typedef void block_square(word *t, const word *x, size_t length);
/* t[0..2 length) = 2t + each x[j]^2 at word 2j. Returns the carry, of up to 2. */
typedef word block_add_diagonal(word *t, const word *x, size_t length);
/* Adds to t[0..length + w) the multiple of n that would zero its first w words, and `carry` at word `length`.
 * Returns the carry out. */
typedef word block_reduce(word *t, const word *n, size_t length, word n0, word carry);

typedef struct block_kernel {
    size_t width;
    block_multiply *multiply;
    block_square *square;
    block_add_diagonal *add_diagonal;
    block_reduce *reduce;
} block_kernel;

/* Each for a modulus of s words, or NULL if this build has none. */
short_product *short_product_for(size_t s);
const block_kernel *block_kernel_for(size_t s);
