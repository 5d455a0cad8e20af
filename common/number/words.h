/* Linear-time operations on arrays of words. A result may be the same array as an input, or start
 * below it. Lengths may be 0. */
#pragma once

#include <string.h>

#include "base/word.h"

static inline void words_zero(word *r, size_t length) { memset(r, 0, length * sizeof *r); }
static inline void words_copy(word *r, const word *a, size_t length) { memmove(r, a, length * sizeof *r); }

/* Each returns the carry or borrow. */
word words_add(word *r, const word *a, const word *b, size_t length);
word words_sub(word *r, const word *a, const word *b, size_t length);

/* r += x, stopping as soon as the carry dies. Returns what is left of it after `length` words. */
static inline dword words_add_carry(word *r, size_t length, dword x) {
    for (size_t j = 0; j < length && x; j++) {
        dword sum = (dword)r[j] + (word)x;
        r[j] = (word)sum;
        x = (dword)high_word(x) + high_word(sum);
    }
    return x;
}

/* Sets the bits of `field` in r, from bit `at` on. Those past the end are dropped. */
static inline void words_place_field(word *r, size_t length, size_t at, uint64_t field) {
    for (size_t j = at / WORD_BITS, shift = at % WORD_BITS; j < length && field; j++, shift = 0) {
        r[j] |= (word)(field << shift);
        field = field >> 1 >> (WORD_BITS - 1 - shift);
    }
}

/* r mod= 2^bits, where that is shorter than r. */
static inline void words_keep_bits(word *r, size_t length, size_t bits) {
    r[bits / WORD_BITS] &= ((word)1 << bits % WORD_BITS) - 1;
    words_zero(r + bits / WORD_BITS + 1, length - bits / WORD_BITS - 1);
}

/* r = -a mod 2^(w * length) */
void words_negate(word *r, const word *a, size_t length);

/* Negative, zero or positive as a is below, equal to or above b. */
int words_compare(const word *a, const word *b, size_t length);

/* 0 <= shift < w. The left shift returns the bits that fall off the top. */
word words_shift_left(word *r, const word *a, size_t length, unsigned shift);
void words_shift_right(word *r, const word *a, size_t length, unsigned shift);
