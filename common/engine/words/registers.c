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

static inline dword high_half(dword a, dword b) {
    word carry = high_word((dword)(word)a * (word)b);
    word middle = multiply_add(high_word(a), (word)b, 0, &carry);
    word top = 0;
    multiply_add((word)a, high_word(b), middle, &top);
    word low = multiply_add(high_word(a), high_word(b), carry, &top);
    return (dword)top << WORD_BITS | low;
}

static inline dword product_of_two(dword a, dword b, dword n, dword inverse) {
    dword taken = high_half(a * b * inverse, n);
    dword high = high_half(a, b);
    word borrowed = 0 - (word)(high < taken);
    return high - taken + ((dword)(high_word(n) & borrowed) << WORD_BITS | ((word)n & borrowed));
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

static dword power_of_two(const kernel *rows, number base, number exponent, number modulus) {
    word shifted[4] = {0};
    word scratch[9];
    assert(COUNT_OF(scratch) >= number_divide_scratch(4, 2));
    number_store(shifted + 2, 2, base);
    number_divide(rows, NULL, shifted, number_of(shifted, 4), modulus, scratch);
    dword square = (dword)shifted[1] << WORD_BITS | shifted[0];
    dword n = (dword)modulus.words[1] << WORD_BITS | modulus.words[0];
    dword inverse = (word)(0 - (word)negated_inverse((word)n));
    inverse *= 2 - n * inverse;
    dword result = 1;
    RAISE(product_of_two, result, square, exponent, n, inverse)
    return result;
}

void power_in_registers(const kernel *rows, word *r, number base, number exponent, number n) {
    if (n.length == 1) {
        r[0] = power_of_one(base.length ? base.words[0] : 0, exponent, n.words[0]);
        return;
    }
    dword result = power_of_two(rows, base, exponent, n);
    r[0] = (word)result;
    r[1] = high_word(result);
}
