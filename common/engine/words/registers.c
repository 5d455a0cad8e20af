/* A whole exponentiation for a modulus of one or two words, with every value in registers.
 *
 * It runs right to left, so the multiplications do not hold up the squarings, and a processor runs the two side by
 * side. Only the squares are in Montgomery's form. A plain number times one of them is plain, so the result needs no
 * conversion.
 *
 * With m = t/N mod R, the low halves of t and m*N are equal. So (t - m*N) / R is the difference of their high halves.
 */
#include "engine/words/words.h"

static inline word product_of_one(word a, word b, word n, word inverse) {
    dword t = (dword)a * b;
    word taken = high_word((dword)(word)((word)t * inverse) * n);
    word high = high_word(t);
    return high < taken ? high + n - taken : high - taken;
}

typedef struct {
    word low, high;
} two_words;

/* The three words *low, sum->low and sum->high, plus a product. gcc would move such sums through memory. */
static inline void add_product(word *low, two_words *sum, word x, word y) {
    dword product = (dword)x * y;
#if defined(__x86_64__) && WORD_BITS == 64
    __asm__("add %3, %0\nadc %4, %1\nadc $0, %2"
            : "+&r"(*low), "+&r"(sum->low), "+&r"(sum->high)
            : "r"((word)product), "r"(high_word(product))
            : "cc");
#else
    dword lower = (dword)*low + (word)product;
    dword upper = (dword)sum->low + high_word(product) + high_word(lower);
    *low = (word)lower;
    *sum = (two_words){(word)upper, sum->high + high_word(upper)};
#endif
}

/* Returns the high half of a * b. */
static inline two_words multiply(two_words *low_half, two_words a, two_words b) {
    dword bottom = (dword)a.low * b.low;
    dword top = (dword)a.high * b.high;
    two_words high_half = {(word)top, high_word(top)};
    *low_half = (two_words){(word)bottom, high_word(bottom)};
    add_product(&low_half->high, &high_half, a.low, b.high);
    add_product(&low_half->high, &high_half, a.high, b.low);
    return high_half;
}

/* a - b mod n, with no branch to mispredict. */
static inline two_words subtract(two_words a, two_words b, two_words n) {
#if defined(__x86_64__) && WORD_BITS == 64
    __asm__("sub %2, %0\nsbb %3, %1\nsbb %2, %2\nmov %2, %3\nand %4, %2\nand %5, %3\nadd %2, %0\nadc %3, %1"
            : "+&r"(a.low), "+&r"(a.high), "+&r"(b.low), "+&r"(b.high)
            : "rm"(n.low), "rm"(n.high)
            : "cc");
    return a;
#else
    dword x = (dword)a.high << WORD_BITS | a.low;
    dword y = (dword)b.high << WORD_BITS | b.low;
    x += (((dword)n.high << WORD_BITS | n.low) & (0 - (dword)(x < y))) - y;
    return (two_words){(word)x, high_word(x)};
#endif
}

static inline two_words product_of_two(two_words a, two_words b, two_words n, two_words inverse) {
    two_words t;
    two_words high = multiply(&t, a, b);
    dword bottom = (dword)t.low * inverse.low;
    two_words m = {(word)bottom, high_word(bottom) + t.low * inverse.high + t.high * inverse.low};
    return subtract(high, multiply(&t, m, n), n);
}

/* The loop of both sizes. */
#define RAISE(product, result, square, exponent, n, inverse)                                                           \
    for (size_t j = 0; j < (exponent).length; j++) {                                                                   \
        word bits = (exponent).words[j];                                                                               \
        for (unsigned left = j + 1 < (exponent).length ? WORD_BITS : bit_length(bits); left; left--, bits >>= 1) {     \
            __typeof__(square) factor = (square);                                                                      \
            (square) = product(factor, factor, n, inverse);                                                            \
            if (bits & 1) (result) = product(result, factor, n, inverse);                                              \
        }                                                                                                              \
    }

static word power_of_one(word base, number exponent, word n) {
    word inverse = 0 - (word)negated_inverse(n);
    word square = (word)(((dword)base << WORD_BITS) % n);
    word result = 1;
    RAISE(product_of_one, result, square, exponent, n, inverse)
    return result;
}

static two_words power_of_two(const kernel *rows, number base, number exponent, number modulus) {
    word shifted[4] = {0};
    word scratch[9];
    assert(COUNT_OF(scratch) >= number_divide_scratch(4, 2));
    number_store(shifted + 2, 2, base);
    number_divide(rows, NULL, shifted, number_of(shifted, 4), modulus, scratch);
    two_words square = {shifted[0], shifted[1]};
    two_words n = {modulus.words[0], modulus.words[1]};
    word low = 0 - (word)negated_inverse(n.low);
    two_words inverse = {low, 0 - low * (high_word((dword)n.low * low) + n.high * low)};
    two_words result = {1, 0};
    RAISE(product_of_two, result, square, exponent, n, inverse)
    return result;
}

void power_in_registers(const kernel *rows, word *r, number base, number exponent, number n) {
    if (n.length == 1) {
        r[0] = power_of_one(base.length ? base.words[0] : 0, exponent, n.words[0]);
        return;
    }
    two_words result = power_of_two(rows, base, exponent, n);
    r[0] = result.low;
    r[1] = result.high;
}
