/* A product of polynomials, shared out over a team.
 *
 * Each worker does the top levels on its own columns. After a barrier it takes whole nodes, down to the leaves and
 * up again. After another, it does the top levels of the inverse on its columns, and rounds them. */
#pragma once

#include "engine/fft/transform/butterflies.h"

enum { CACHED_VALUES = 1024 /* that a first-level cache holds with room to spare */ };

#define HALF_ROOT_3 0x1.bb67ae8584caap-1 /* the imaginary part of a sixth of a turn */

/* The worker's columns in the period that starts at `start`, of `total` in all. */
static inline span columns_at(const fft_share *share, size_t start, size_t total) {
    return (span){start + share->plain.start, min_size(share->count, total)};
}

/* The first level, from the digits of those columns. A quarter of the length is `row` entries. */
INLINE void enter_columns(fft_output output, const fft_plan *plan, double *restrict data, const double *restrict digits,
                          size_t row, span columns) {
    size_t n = plan->n;
    bool has_upper = wraps(output);
    values roots[4];
    broadcast_roots(roots, plan->levels[0].roots, 4);
    for (size_t j = columns.first; j < columns.first + columns.count; j += LANES, digits += LANES) {
        values x[4];
        UNROLLED for (size_t t = 0; t < 4; t++) {
            lanes low = load(digits + t * row);
            x[t] = (values){low, has_upper ? load(digits + (4 + t) * row) : broadcast(0)};
            if (output == SIXTHS)
                x[t] = (values){fused_add(x[t].im, broadcast(0.5), low), x[t].im * broadcast(HALF_ROOT_3)};
            if (t) x[t] = has_upper ? times(x[t], roots[t], false) : (values){low * roots[t].re, low * roots[t].im};
        }
        across_even(false, 4, x);
        UNROLLED for (size_t t = 0; t < 4; t++) store_values(data + 2 * (j + t * (n / 4)), x[t]);
    }
}

/* The nearest whole numbers low and high, for which x * scale = low + c * high. */
INLINE values rounded(fft_output output, values x, double scale) {
    if (output == TURNED)
        return (values){round_product(x.im, broadcast(-scale)), round_product(x.re, broadcast(scale))};
    if (output != SIXTHS) return (values){round_product(x.re, broadcast(scale)), round_product(x.im, broadcast(scale))};
    lanes high = round_product(x.im, broadcast(scale / HALF_ROOT_3));
    lanes low = fused_add(x.re, broadcast(scale), high * broadcast(-0.5));
    return (values){low + broadcast(ROUNDER) - broadcast(ROUNDER), high};
}

/* The last level of the inverse, into whole coefficients from entry `to` on. */
INLINE void leave_columns(fft_output output, const convolution *job, size_t to, size_t row, span columns) {
    size_t n = job->plan->n;
    const double *restrict data = job->work;
    values roots[4];
    broadcast_roots(roots, job->plan->levels[0].roots, 4);
    double *restrict folded = job->folded;
    double *restrict upper = job->upper;
    double scale = job->plan->scale;
    for (size_t j = columns.first; j < columns.first + columns.count; j += LANES, to += LANES) {
        values x[4];
        UNROLLED for (size_t t = 0; t < 4; t++) x[t] = load_values(data + 2 * (j + t * (n / 4)));
        even_butterfly(true, 4, x, roots);
        UNROLLED for (size_t t = 0; t < 4; t++) {
            size_t at = to + t * row;
            size_t to_end = n - (j + t * (n / 4));
            values whole = rounded(output, x[t], scale);
            lanes low = whole.re;
            lanes high = whole.im;
            if (output == WRAPPED) {
                low += load(folded + at);
                high += load(folded + 4 * row + at);
            }
            if (wraps(output)) {
                store(folded + at, low);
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
                        const fft_share *share) {
    const fft_plan *plan = job->plan;
    size_t row = distance_in(of_digits, share, plan->n / 4);
    for (size_t start = 0, at = of_digits.start; start < plan->n / 4; start += share->period, at += of_digits.pitch) {
        span columns = columns_at(share, start, plan->n / 4);
        if (job->output == SIXTHS)
            enter_columns(SIXTHS, plan, data, digits + at, row, columns);
        else if (wraps(job->output))
            enter_columns(WRAPPED, plan, data, digits + at, row, columns);
        else
            enter_columns(BOTH_HALVES, plan, data, digits + at, row, columns);
    }
    for (const fft_level *level = plan->levels + 1; level < plan->levels + depth; level++)
        for (size_t start = 0; start < level->stride; start += share->period)
            forward_pass(plan, level, data, (span){0, plan->n / level[-1].stride},
                         columns_at(share, start, level->stride));
}

static void inverse_top(const convolution *job, size_t depth, const fft_share *share) {
    const fft_plan *plan = job->plan;
    for (const fft_level *level = plan->levels + depth - 1; level > plan->levels; level--)
        for (size_t start = 0; start < level->stride; start += share->period)
            inverse_pass(plan, level, job->work, (span){0, plan->n / level[-1].stride},
                         columns_at(share, start, level->stride));
    size_t row = distance_in(share->packed, share, plan->n / 4);
    for (size_t start = 0, to = share->packed.start; start < plan->n / 4;
         start += share->period, to += share->packed.pitch) {
        span columns = columns_at(share, start, plan->n / 4);
        switch (job->output) {
        case BOTH_HALVES: leave_columns(BOTH_HALVES, job, to, row, columns); break;
        case UPPER_HALF: leave_columns(UPPER_HALF, job, to, row, columns); break;
        case TURNED: leave_columns(TURNED, job, to, row, columns); break;
        case SIXTHS: leave_columns(SIXTHS, job, to, row, columns); break;
        default: leave_columns(WRAPPED, job, to, row, columns);
        }
    }
}

/* The very first halo is not a copy, and leave_columns has filled it. */
static void fill_halos(const convolution *job, const fft_share *share) {
    if (!share->count) return;
    double *array = wraps(job->output) ? job->folded : job->upper;
    size_t total = wraps(job->output) ? 2 * job->plan->n : job->plan->n;
    size_t from = share->packed.start + share->count;
    size_t to = share->following.start;
    for (size_t end = share->plain.start + share->count; end < total; end += share->period) {
        memcpy(array + to - HALO, array + from - HALO, HALO * sizeof *array);
        from += share->packed.pitch;
        to += share->following.pitch;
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
    case ONLY_FORWARD: leaves(ONLY_FORWARD, task, task->data, run); break;
    case SQUARE: leaves(SQUARE, task, task->data, run); break;
    case MULTIPLY: leaves(MULTIPLY, task, task->data, run); break;
    default: leaves(MULTIPLY_AND_ADD, task, task->data, run);
    }
}

/* The worker's nodes, below the `depth` levels that it does by columns. */
INLINE span own_nodes(const fft_plan *plan, const team *workers, size_t *depth) {
    *depth = workers->size > 1 ? fft_shared_depth(plan, (size_t)workers->size) : 1;
    if (workers->size == 1) return (span){0, 4};
    size_t length = plan->levels[*depth - 1].stride;
    return share_of(plan->n / length, whole_leaves(length, LANES) / length, (size_t)workers->rank,
                    (size_t)workers->size);
}

static void convolve(const convolution *job, const fft_share *share) {
    const fft_plan *plan = job->plan;
    team *workers = share->workers;
    size_t depth = 0;
    span nodes = own_nodes(plan, workers, &depth);
    forward_top(job, depth, job->work, job->x, job->x_is_packed ? share->packed : share->plain, share);
    if (job->y) forward_top(job, depth, job->y_spectrum, job->y, share->plain, share);
    team_barrier(workers);
    if (job->y) descend(&(descent){plan, ONLY_FORWARD, .data = job->y_spectrum}, plan->levels + depth, nodes);
    descend(&(descent){plan, work_of(job), job->work, job->y_spectrum, {job->addend[0], job->addend[1]}},
            plan->levels + depth, nodes);
    team_barrier(workers);
    inverse_top(job, depth, share);
    fill_halos(job, share);
    team_barrier(workers);
}

static void transform(const convolution *job, const fft_share *share) {
    size_t depth = 0;
    span nodes = own_nodes(job->plan, share->workers, &depth);
    forward_top(job, depth, job->y_spectrum, job->y, share->plain, share);
    team_barrier(share->workers);
    descend(&(descent){job->plan, ONLY_FORWARD, .data = job->y_spectrum}, job->plan->levels + depth, nodes);
}
