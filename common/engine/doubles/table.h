/* Step 2 of doubles.h: the reduction by a table, and the making of that table. */
#pragma once

#include "engine/doubles/product.h"

enum { WIDEST = 5 }; /* vectors of columns whose sums fit 16 registers, beside the operands */

/* Winograd's sum of x0 * x1. Its `high` is over B already. */
INLINE sums pairs_of_digits(const doubles_modulus *mod, const double *x) {
    sums neighbours = start_sums(mod->base, broadcast(0));
    for (size_t i = 0; i < mod->rows; i += LANES) add_product(&neighbours, load(x + i), load(x + i + 1));
    lanes gained = high_part(neighbours, mod->fraction, 1);
    double high = gained[0];
    double low = neighbours.low[0];
    UNROLLED for (int i = 2; i < LANES; i += 2) { /* an odd lane has digits of two different pairs */
        high += gained[i];
        low += neighbours.low[i];
    }
    return (sums){broadcast(high), broadcast(low)};
}

/* Sums so many vectors of columns, from `column` on. */
INLINE void reduce_columns(size_t vectors, const doubles_modulus *mod, finished_sums *all, const double *t,
                           size_t column, sums pairs) {
    sums group[WIDEST];
    UNROLLED for (size_t v = 0; v < vectors; v++) {
        size_t j = column + v * LANES;
        group[v] = start_sums(2 * mod->base, fused_add(load(t + j), load(mod->is_low + j), load(mod->offset + j)));
    }
    const double *x = t + mod->digits;
    const double *y = mod->table + column;
    size_t pitch = mod->columns;
    lanes one = broadcast(mod->one); /* the adders are the busier units, so one sum is made as an FMA */
    ROLLED for (size_t i = 0; i < mod->rows; i += 2, y += 2 * pitch) {
        UNROLLED for (size_t v = 0; v < vectors; v++)
            add_product(&group[v], fused_add(broadcast(x[i]), one, load(y + pitch + v * LANES)),
                        broadcast(x[i + 1]) + load(y + v * LANES));
    }
    UNROLLED for (size_t v = 0; v < vectors; v++) {
        store(all->low + column + v * LANES, group[v].low - pairs.low);
        store(high_of(all) + column + v * LANES, high_part(group[v], mod->fraction, 2) - pairs.high);
    }
}

static void reduce(const doubles_modulus *mod, double *r, const double *t) {
    finished_sums all;
    sums pairs = pairs_of_digits(mod, t + mod->digits);
    size_t column = 0;
    while (column < mod->columns) {
        size_t left = (mod->columns - column) / LANES;
        size_t vectors = left <= WIDEST ? left : min_size(WIDEST - 1, left / 2); /* so that no group is narrow */
        switch (vectors) {
        case 1: reduce_columns(1, mod, &all, t, column, pairs); break;
        case 2: reduce_columns(2, mod, &all, t, column, pairs); break;
        case 3: reduce_columns(3, mod, &all, t, column, pairs); break;
        case 4: reduce_columns(4, mod, &all, t, column, pairs); break;
        default: reduce_columns(WIDEST, mod, &all, t, column, pairs);
        }
        column += vectors * LANES;
    }
    store(all.low + column, load(mod->offset + column));
    store(high_of(&all) + column, broadcast(0));
    carry(mod, r, &all, mod->digits + 1, 1);
}

static void multiply(const doubles_modulus *mod, double *r, const double *a, const double *b) {
    _Alignas(64) double t[MOST_COLUMNS];
    if (a == b)
        whole_product(true, mod, t, a, a);
    else
        whole_product(false, mod, t, a, b);
    reduce(mod, r, t);
}

/* The value of the top three of K digits, which have at least 85 of N's bits. */
static double top_of(const doubles_modulus *mod, const double *x) {
    const double *top = x + mod->digits - 1;
    return (top[0] * mod->base + top[-1]) * mod->base + top[-2];
}

/* x = x * B - q * N. The quotient q is within 0.6 of the true one, so x stays below 0.6 N in magnitude. */
static void next_row(const doubles_modulus *mod, double *x, double base_over_top) {
    finished_sums all;
    lanes minus_q = round_product(broadcast(top_of(mod, x)), broadcast(-base_over_top));
    for (size_t j = 0; j <= mod->digits; j += LANES) {
        sums column = start_sums(mod->base, load(x + j - 1));
        add_product(&column, minus_q, load(mod->n + j));
        store(all.low + j, column.low);
        store(high_of(&all) + j, high_part(column, mod->fraction, 1));
    }
    carry(mod, x, &all, mod->digits + 1, 1);
    assert(x[mod->digits] == 0);
}

static void make_table(const doubles_modulus *mod, double *x) {
    double base_over_top = mod->base / top_of(mod, mod->n);
    x[mod->digits - 2] = 1; /* the highest power of B that is surely below N/2 */
    next_row(mod, x, base_over_top);
    for (size_t i = 0; i < mod->rows; i++) {
        next_row(mod, x, base_over_top);
        memcpy(mod->table + i * mod->columns, x, mod->columns * sizeof *x);
    }
    /* While the offset is zero, reducing zero leaves just the sums of y0 * y1. */
    static const double zero[MOST_COLUMNS];
    reduce(mod, x, zero);
    for (size_t j = 0; j <= mod->digits; j++) mod->offset[j] = -x[j];
}

#define DOUBLES_KERNEL(instructions)                                                                                   \
    { (instructions), LANES, make_table, multiply }
