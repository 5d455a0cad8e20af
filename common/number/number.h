/* Natural numbers: a read-only view of words, and the arithmetic that needs no modulus context. */
#pragma once

#include <assert.h>

#include "kernel/kernel.h"
#include "number/words.h"

/* The top word is not zero, so zero has length 0. */
typedef struct number {
    const word *words;
    size_t length;
} number;

static inline number number_of(const word *words, size_t length) {
    assert(words || !length);
    while (length && !words[length - 1]) length--;
    return (number){words, length};
}

static inline size_t number_bits(number x) {
    return x.length ? (x.length - 1) * WORD_BITS + bit_length(x.words[x.length - 1]) : 0;
}

/* Bits above the top are 0. */
static inline unsigned number_bit(number x, size_t i) {
    return i / WORD_BITS < x.length ? (unsigned)(x.words[i / WORD_BITS] >> i % WORD_BITS) & 1 : 0;
}

/* `width` bits from bit `at` on, for a width of 1 to 64. */
static inline uint64_t number_field(number x, size_t at, unsigned width) {
    size_t j = at / WORD_BITS;
    uint64_t field = j < x.length ? x.words[j] >> at % WORD_BITS : 0;
    for (size_t have = WORD_BITS - at % WORD_BITS; have < width && ++j < x.length; have += WORD_BITS)
        field |= (uint64_t)x.words[j] << have;
    return field & UINT64_MAX >> (64 - width);
}

static inline bool number_is_one(number x) { return x.length == 1 && x.words[0] == 1; }

static inline int number_compare(number a, number b) {
    if (a.length != b.length) return a.length < b.length ? -1 : 1;
    return words_compare(a.words, b.words, a.length);
}

/* r[0..length) = x, padded with zeros. */
static inline void number_store(word *r, size_t length, number x) {
    if (x.length) words_copy(r, x.words, x.length);
    words_zero(r + x.length, length - x.length);
}

/* r[0..a.length + b.length) = a * b. r overlaps neither input. */
void number_multiply(const kernel *rows, word *r, number a, number b);

/* Long division of u by d, which is not zero. The remainder takes d.length words and may overlap u.
 * The quotient takes u.length words and may be NULL. */
void number_divide(const kernel *rows, word *quotient, word *remainder, number u, number d, word *scratch);
static inline size_t number_divide_scratch(size_t u_length, size_t d_length) { return u_length + 2 * d_length + 1; }

word number_mod_word(number u, word d);

/* r[0..n.length) = 1/a mod n, for a < n. n may be even. False if there is no inverse. r may overlap a. */
bool number_invert(const kernel *rows, word *r, number a, number n, word *scratch);

/* r[0..max(a.length, b.length)) = the greatest common divisor. r may overlap either. */
void number_gcd(const kernel *rows, word *r, number a, number b, word *scratch);

/* Returns the scratch that both need, given the longer number's length. It is enough for a division of such numbers
 * too. */
size_t number_euclid_scratch(size_t n_length);
