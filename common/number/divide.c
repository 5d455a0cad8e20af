/* Knuth's Algorithm D. Subtracting q*d is done by adding q*(-d), so that it runs on the word kernel. */
#include <assert.h>

#include "number/number.h"

/* The quotient must fit a word. C cannot say so, and would call a slower routine for any two words. */
static word divide_two_words(word high, word low, word d) {
#if defined(__x86_64__) && WORD_BITS == 64
    __asm__("div %2" : "+a"(low), "+d"(high) : "r"(d) : "cc");
    return low;
#else
    return (word)(((dword)high << WORD_BITS | low) / d);
#endif
}

/* Divides three words by two whose top bit is set. The true quotient word is this, or one less. */
static word estimate_quotient(word u2, word u1, word u0, word d1, word d0) {
    dword top = (dword)u2 << WORD_BITS | u1;
    word q = u2 >= d1 ? WORD_MAX : divide_two_words(u2, u1, d1);
    dword rest = top - (dword)q * d1;
    while (!high_word(rest) && (dword)q * d0 > (rest << WORD_BITS | u0)) {
        q--;
        rest += d1;
    }
    return q;
}

void number_divide(const kernel *rows, word *quotient, word *remainder, number u, number d, word *scratch) {
    assert(d.length);
    size_t s = d.length;
    if (quotient) words_zero(quotient, u.length);
    if (u.length < s) {
        number_store(remainder, s, u);
        return;
    }

    word *divisor = scratch;
    word *negated = divisor + s;
    word *rest = negated + s;
    unsigned shift = WORD_BITS - bit_length(d.words[s - 1]);
    words_shift_left(divisor, d.words, s, shift);
    words_negate(negated, divisor, s);
    rest[u.length] = words_shift_left(rest, u.words, u.length, shift);

    for (size_t i = u.length - s + 1; i--;) {
        word *t = rest + i;
        word q = estimate_quotient(t[s], t[s - 1], s > 1 ? t[s - 2] : 0, divisor[s - 1], s > 1 ? divisor[s - 2] : 0);
        if (!q) continue;
        bool went_negative = (word)(t[s] + rows->addmul_1(t, negated, q, s) - q) != 0;
        if (went_negative) {
            words_add(t, t, divisor, s);
            q--;
        }
        if (quotient) quotient[i] = q;
    }
    words_shift_right(remainder, rest, s, shift);
}

word number_mod_word(number u, word d) {
    word rest = 0;
    for (size_t j = u.length; j--;) rest = (word)(((dword)rest << WORD_BITS | u.words[j]) % d);
    return rest;
}
