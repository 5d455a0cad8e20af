/* Step 1 of doubles.h: the whole product of two elements.
 *
 * A group of vectors holds neighbouring columns in registers. Row i adds a[i] times the digits of b that fall into
 * those columns. Each vector takes only the rows that reach it, and an element's margins supply zeros at the edges. */
#pragma once

#include "engine/doubles/sums.h"

enum { GROUP = DOUBLES_MARGIN_VECTORS }; /* enough to hide the latency of an FMA */

/* For the vectors from `first` up to `end`. `b` points to the digit that row 0 would put into the group's first lane.
 */
INLINE void add_row(sums *group, size_t first, size_t end, const double *a, const double *b, size_t row) {
    UNROLLED for (size_t v = first; v < end; v++) add_product(&group[v], broadcast(a[row]), load(b - row + v * LANES));
}

/* In the upper half of a product, each vector's rows start LANES later than those of the one before. Returns the first
 * row that reaches all of them. */
INLINE size_t start_product(sums *group, size_t column, size_t length, const double *a, const double *b) {
    size_t row = column < length ? 0 : column - length + 1;
    UNROLLED for (size_t v = 1; v < GROUP; v++) for (; row + length <= column + v * LANES; row++)
        add_row(group, 0, v, a, b + column, row);
    return row;
}

/* A square makes a[i] * a[j] only for j <= i, halves it where j = i, and doubles the sums at the end. So column c
 * starts with row c/2, and the first LANES/2 rows of a vector reach only some of its lanes. */
INLINE size_t start_square(sums *group, size_t column, const double *a) {
    enum { DIAGONAL = 8 };
    static const double weights[2 * DIAGONAL] = {1, 1, 1, 1, 1, 1, 1, 1, 0.5};
    size_t row = column / 2;
    UNROLLED for (size_t v = 0; v < GROUP; v++) {
        UNROLLED for (size_t lane = 0; lane < LANES; lane += 2) {
            add_row(group, 0, v, a, a + column, row);
            lanes weighted = load(a + column - row + v * LANES) * load(weights + DIAGONAL - lane);
            add_product(&group[v], broadcast(a[row]), weighted);
            row++;
        }
    }
    return row;
}

/* t gets the 2K + 2 digits, and then at least a vector of zeros. */
INLINE void whole_product(bool is_square, const doubles_modulus *mod, double *t, const double *a, const double *b) {
    size_t length = mod->digits + 1;
    double weight = is_square ? 2 : 1;
    finished_sums all;
    for (size_t column = 0; column < 2 * length; column += (size_t)GROUP * LANES) {
        sums group[GROUP];
        UNROLLED for (size_t v = 0; v < GROUP; v++) group[v] = start_sums(mod->base, broadcast(0));
        size_t row = is_square ? start_square(group, column, a) : start_product(group, column, length, a, b);
        UNROLLED for (size_t v = 0; v < GROUP; v++) {
            size_t first = column + v * LANES;
            size_t last_row = min_size(length, first + LANES);
            ROLLED for (; row < last_row; row++) add_row(group, v, GROUP, a, b + column, row);
            store(all.low + first, group[v].low);
            store(high_of(&all) + first, high_part(group[v], weight * mod->fraction, weight));
        }
    }
    carry(mod, t, &all, 2 * length, weight);
    store(t + round_up(2 * length, LANES), broadcast(0));
}
