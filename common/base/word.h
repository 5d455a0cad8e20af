/* The machine word. As in the papers, a number is s words of w bits, least significant first, and
 * p workers share a product. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if WORD_BITS == 64
typedef uint64_t word;
__extension__ typedef unsigned __int128 dword;
#elif WORD_BITS == 32
typedef uint32_t word;
typedef uint64_t dword;
#else
#error "WORD_BITS must be 32 or 64"
#endif

#define WORD_MAX (~(word)0)
#define MAX_BITS ((size_t)1 << 24) /* the longest operand */

/* Two cache lines, since neighbouring lines are prefetched in pairs. */
#define CACHE_SPAN 128

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline word high_word(dword x) { return (word)(x >> WORD_BITS); }

/* The low word of x * u + t + *carry. The high word replaces *carry. */
static inline word multiply_add(word x, word u, word t, word *carry) {
#if WORD_BITS == 64 /* gcc moves 128-bit sums through memory, and compiles this to add and adc */
    dword product = (dword)x * u;
    word low = (word)product + t;
    word high = high_word(product) + (low < t);
    low += *carry;
    *carry = high + (low < *carry);
    return low;
#else
    dword sum = (dword)x * u + t + *carry;
    *carry = high_word(sum);
    return (word)sum;
#endif
}

static inline size_t min_size(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t max_size(size_t a, size_t b) { return a > b ? a : b; }
static inline size_t ceil_div(size_t a, size_t b) { return (a + b - 1) / b; }
static inline size_t round_up(size_t a, size_t step) { return ceil_div(a, step) * step; }

/* 0 for 0, else one more than the index of the top set bit. */
static inline unsigned bit_length(uint64_t x) { return x ? 64 - (unsigned)__builtin_clzll(x) : 0; }

/* -1/n mod 2^64 for an odd n. It is its own inverse mod 8, and Newton's iteration doubles the correct bits. */
static inline uint64_t negated_inverse(uint64_t n) {
    uint64_t inverse = n;
    for (unsigned bits = 3; bits < 64; bits *= 2) inverse *= 2 - n * inverse;
    return 0 - inverse;
}
