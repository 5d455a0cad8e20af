/* A block of neighbouring columns in a long multiplication, which is a worker's piece of work in pSHS and in fold. */
#pragma once

#include "number/number.h"

enum { CARRY_WORDS = 2 };

typedef struct columns {
    word *sum;   /* q words, and then the carry */
    size_t k, q; /* the first column, and how many */
} columns;

/* Adds to the two words at `t`, without a branch. True if that overflows, which is rare. */
static inline bool add_two_words(word *t, dword x) {
    word low = t[0] + (word)x;
    word high = high_word(x) + (low < (word)x);
    t[0] = low;
    t[1] += high;
    return t[1] < high;
}

/* Adds what rows x * y[i], for first <= i < last <= k + q, put into the block. x has s >= q words, and a zero word on
 * either side. A tuned kernel takes two rows at once, and those zeros square off their ragged ends. */
static inline void columns_add_rows(columns block, const kernel *chosen, const word *x, size_t s, const word *y,
                                    size_t first, size_t last) {
    const kernel rows = *chosen;
    size_t k = block.k;
    size_t q = block.q;
    word *t = block.sum;
    size_t i = max_size(first, k < s ? 0 : k - s + 1);
    dword outgoing = 0;
    if (kernel_is_tuned(&rows)) {
        /* These rows end in the block, */
        for (size_t length = i + 1 + s - k; i + 1 < last && length < q; i += 2, length += 2)
            if (add_two_words(t + length, rows.addmul_2(t, x + (k - i), y[i], x + (k - i) - 1, y[i + 1], length)))
                words_add_carry(t + length + 2, q - length, 1);
        /* these cross it, */
        for (; i + 1 < last && i < k; i += 2)
            outgoing += rows.addmul_2(t, x + (k - i), y[i], x + (k - i) - 1, y[i + 1], q);
        /* and these start in it. */
        for (; i + 1 < last; i += 2) outgoing += rows.addmul_2(t + (i - k), x, y[i], x - 1, y[i + 1], k + q - i);
    }
    for (; i < last; i++) {
        size_t from = max_size(k, i);
        size_t to = min_size(k + q, i + s);
        if (add_two_words(t + (to - k), rows.addmul_1(t + (from - k), x + (from - i), y[i], to - from)))
            words_add_carry(t + (to - k) + 2, k + q - to, 1);
    }
    add_two_words(t + q, outgoing);
}
