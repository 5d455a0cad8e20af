/* A product of polynomials, shared out over a team.
 *
 * Each worker does the top levels on its own columns. After a barrier it takes whole nodes, down to the leaves and
 * up again. After another, it does the top levels of the inverse on its columns, and rounds them. */
#pragma once

#include "engine/fft/butterflies.h"

enum { CACHED_VALUES = 1024 /* that a first-level cache holds with room to spare */ };

/* The worker's columns in the period that starts at `start`, of `total` in all. */
static inline span columns_at(const fft_share *own, size_t start, size_t total) {
    return (span){start + own->plain.start, min_size(own->count, total)};
}

/* The first level, from the digits of those columns. A quarter of the length is `row` entries. */
INLINE void enter_columns(bool has_upper, const fft_plan *plan, double *restrict data, const double *restrict digits,
                          size_t row, span columns) {
    size_t n = plan->n;
    values roots[4];
    broadcast_roots(roots, plan->levels[0].roots, 4);
    for (size_t j = columns.first; j < columns.first + columns.count; j += LANES, digits += LANES) {
        values x[4];
        UNROLLED for (size_t t = 0; t < 4; t++) {
            lanes low = load(digits + t * row);
            x[t] = (values){low, has_upper ? load(digits + (4 + t) * row) : broadcast(0)};
            if (t) x[t] = has_upper ? times(x[t], roots[t], false) : (values){low * roots[t].re, low * roots[t].im};
        }
        across_even(false, 4, x);
        UNROLLED for (size_t t = 0; t < 4; t++) store_values(data + 2 * (j + t * (n / 4)), x[t]);
    }
}

/* The last level of the inverse, into whole coefficients from entry `to` on. */
INLINE void leave_columns(fft_output output, const convolution *job, size_t to, size_t row, span columns) {
    size_t n = job->plan->n;
    const double *restrict data = job->work;
    values roots[4];
    broadcast_roots(roots, job->plan->levels[0].roots, 4);
    double *restrict folded = job->folded;
    double *restrict upper = job->upper;
    lanes scale = broadcast(job->plan->scale);
    for (size_t j = columns.first; j < columns.first + columns.count; j += LANES, to += LANES) {
        values x[4];
        UNROLLED for (size_t t = 0; t < 4; t++) x[t] = load_values(data + 2 * (j + t * (n / 4)));
        even_butterfly(true, 4, x, roots);
        UNROLLED for (size_t t = 0; t < 4; t++) {
            size_t at = to + t * row;
            size_t to_end = n - (j + t * (n / 4));
            lanes low = round_product(x[t].re, scale);
            lanes high = round_product(x[t].im, scale);
            if (output == WRAPPED) {
                high += load(folded + 4 * row + at);
                store(folded + at, low + load(folded + at));
                store(folded + 4 * row + at, high);
                if (to_end <= HALO) store(folded - to_end, -high);
                continue;
            }
            if (output == BOTH_HALVES) store(folded + at, low - high);
            store(upper + at, high);
            if (to_end <= HALO) store(upper - to_end, low);
        }
    }
}

static void forward_top(const convolution *job, size_t depth, double *data, const double *digits, layout of_digits,
                        const fft_share *own) {
    const fft_plan *plan = job->plan;
    size_t row = distance_in(of_digits, own, plan->n / 4);
    for (size_t start = 0, at = of_digits.start; start < plan->n / 4; start += own->period, at += of_digits.pitch) {
        if (job->output == WRAPPED)
            enter_columns(true, plan, data, digits + at, row, columns_at(own, start, plan->n / 4));
        else
            enter_columns(false, plan, data, digits + at, row, columns_at(own, start, plan->n / 4));
    }
    for (const fft_level *level = plan->levels + 1; level < plan->levels + depth; level++)
        for (size_t start = 0; start < level->stride; start += own->period)
            forward_pass(plan, level, data, (span){0, plan->n / level[-1].stride},
                         columns_at(own, start, level->stride));
}

static void inverse_top(const convolution *job, size_t depth, const fft_share *own) {
    const fft_plan *plan = job->plan;
    for (const fft_level *level = plan->levels + depth - 1; level > plan->levels; level--)
        for (size_t start = 0; start < level->stride; start += own->period)
            inverse_pass(plan, level, job->work, (span){0, plan->n / level[-1].stride},
                         columns_at(own, start, level->stride));
    size_t row = distance_in(own->packed, own, plan->n / 4);
    for (size_t start = 0, to = own->packed.start; start < plan->n / 4; start += own->period, to += own->packed.pitch) {
        span columns = columns_at(own, start, plan->n / 4);
        switch (job->output) {
        case BOTH_HALVES: leave_columns(BOTH_HALVES, job, to, row, columns); break;
        case UPPER_HALF: leave_columns(UPPER_HALF, job, to, row, columns); break;
        default: leave_columns(WRAPPED, job, to, row, columns);
        }
    }
}

/* The very first halo is not a copy, and leave_columns has filled it. */
static void fill_halos(const convolution *job, const fft_share *own) {
    double *array = job->output == WRAPPED ? job->folded : job->upper;
    size_t total = job->output == WRAPPED ? 2 * job->plan->n : job->plan->n;
    size_t from = own->packed.start + own->count;
    size_t to = own->following.start;
    for (size_t end = own->plain.start + own->count; own->count && end < total; end += own->period) {
        memcpy(array + to - HALO, array + from - HALO, HALO * sizeof *array);
        from += own->packed.pitch;
        to += own->following.pitch;
    }
}

/* Takes nodes down from a level to the leaves, and up again after a product. Depth first, until they fit the cache. */
// NOLINTNEXTLINE(misc-no-recursion)
static void descend(const descent *task, const fft_level *level, span nodes) {
    const fft_plan *plan = task->plan;
    size_t length = level[-1].stride;
    size_t fewest = nodes.count * length > CACHED_VALUES ? whole_leaves(length, LANES) / length : nodes.count;
    if (fewest < nodes.count) {
        for (size_t i = 0; i < nodes.count; i += fewest) descend(task, level, (span){nodes.first + i, fewest});
        return;
    }
    if (level < plan->levels + plan->depth) {
        forward_pass(plan, level, task->data, nodes, (span){0, level->stride});
        descend(task, level + 1, (span){nodes.first * level->radix, nodes.count * level->radix});
        if (task->work != ONLY_FORWARD) inverse_pass(plan, level, task->data, nodes, (span){0, level->stride});
        return;
    }
    span run = {nodes.first * LANES, nodes.count * LANES};
    switch (task->work) {
    case ONLY_FORWARD: leaves(ONLY_FORWARD, plan, task->data, NULL, run); break;
    case SQUARE: leaves(SQUARE, plan, task->data, NULL, run); break;
    default: leaves(MULTIPLY, plan, task->data, task->factor, run);
    }
}

static void convolve(const convolution *job, const fft_share *own) {
    const fft_plan *plan = job->plan;
    team *workers = own->workers;
    size_t depth = 1;
    span nodes = {0, 4};
    if (workers->size > 1) {
        depth = fft_shared_depth(plan, (size_t)workers->size);
        size_t length = plan->levels[depth - 1].stride;
        nodes = share_of(plan->n / length, whole_leaves(length, LANES) / length, (size_t)workers->rank,
                         (size_t)workers->size);
    }
    forward_top(job, depth, job->work, job->x, job->x_is_packed ? own->packed : own->plain, own);
    if (job->y) forward_top(job, depth, job->y_spectrum, job->y, own->plain, own);
    team_barrier(workers);
    if (job->y) descend(&(descent){plan, ONLY_FORWARD, job->y_spectrum, NULL}, plan->levels + depth, nodes);
    descend(&(descent){plan, job->y_spectrum ? MULTIPLY : SQUARE, job->work, job->y_spectrum}, plan->levels + depth,
            nodes);
    team_barrier(workers);
    inverse_top(job, depth, own);
    fill_halos(job, own);
    team_barrier(workers);
}

static void transform(const convolution *job) {
    team solo = team_solo();
    fft_share all = fft_share_all(&solo);
    forward_top(job, 1, job->y_spectrum, job->y, all.plain, &all);
    descend(&(descent){job->plan, ONLY_FORWARD, job->y_spectrum, NULL}, job->plan->levels + 1, (span){0, 4});
}
