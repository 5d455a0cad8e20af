/* The schoolbook product, for set-up and conversions. The engines have their own. */
#include "number/number.h"

void number_multiply(const kernel *rows, word *r, number a, number b) {
    if (a.length < b.length) { /* few long rows beat many short ones */
        number longer = b;
        b = a;
        a = longer;
    }
    words_zero(r, a.length);
    for (size_t i = 0; i < b.length; i++) r[a.length + i] = rows->addmul_1(r + i, a.words, b.words[i], a.length);
}
