/* Exact sums of products in LANES neighbouring columns, and the carries that turn them into digits. See doubles.h. */
#pragma once

#include <assert.h>

#include "base/word.h"
#include "engine/doubles/doubles.h"
#include "engine/vector/lanes.h"

/* Room for the 2K + 2 columns of a product, and for what whole groups of vectors write beyond them. */
enum { MOST_COLUMNS = 2 * DOUBLES_MOST_DIGITS + 4 + DOUBLES_MARGIN_VECTORS * LANES };

typedef struct {
    lanes high, low;
} sums;

/* `high` will round to multiples of `unit`. */
INLINE sums start_sums(double unit, lanes low) { return (sums){broadcast(ROUNDER * unit), low}; }

INLINE void add_product(sums *column, lanes x, lanes y) {
    lanes before = column->high;
    column->high = exact_fma(x, y, before);
    column->low += exact_fma(x, y, before - column->high);
}

/* Returns `scale` times what `high` has gained, where `unit` times `scale` is `step`, a small whole number. */
INLINE lanes high_part(sums column, double scale, double step) {
    lanes gained = exact_fma(column.high, broadcast(scale), broadcast(-ROUNDER * step));
    for (int i = 0; i < LANES; i++) assert(gained[i] > -0x1p51 * step && gained[i] < 0x1p51 * step);
    return gained;
}

/* Finished sums. The value of column j is low[j] + B * high[j], and high[-1] is 0. */
typedef struct {
    _Alignas(64) double low[MOST_COLUMNS];
    _Alignas(64) double zero_then_high[LANES + MOST_COLUMNS];
} finished_sums;

INLINE double *high_of(finished_sums *all) { return all->zero_then_high + LANES; }

/* Each column takes the `high` of the one below, keeps its remainder nearest zero, and passes the rest up one place.
 * That rest is at most 2^53/B, and is left there. So no column waits for another. `low` counts `weight` times. */
INLINE void carry(const doubles_modulus *mod, double *digits, finished_sums *all, size_t count, double weight) {
    lanes base = broadcast(mod->base);
    lanes fraction = broadcast(mod->fraction);
    lanes rest_below = broadcast(0);
    store(all->zero_then_high, broadcast(0));
    for (size_t j = 0; j < count; j += LANES) {
        lanes value = fused_add(load(all->low + j), broadcast(weight), load(high_of(all) + j - 1));
        for (int i = 0; i < LANES; i++) assert(value[i] > -0x1p53 && value[i] < 0x1p53);
        lanes rest = round_product(value, fraction);
        store(digits + j, fused_take(rest, base, value) + shift_up(rest, rest_below));
        rest_below = rest;
    }
}
