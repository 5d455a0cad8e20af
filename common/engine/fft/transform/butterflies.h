/* The levels of the transform, on lanes.h.
 *
 * A node modulo x^m - z^r has r parts. Multiplying part t by z^t, and taking a Fourier transform of length r across
 * the parts, gives the node's remainders modulo the r factors of x^m - z^r. The inverse undoes that with conjugates,
 * and leaves every value r times too large. Once nodes are one vector long, LANES of them are transposed into a leaf,
 * and each lane goes on with roots of its own. Values stay in that order, which only products and the inverse read. */
#pragma once

#include "engine/fft/transform/fft.h"
#include "engine/vector/lanes.h"

enum { LEAF = LANES * LANES };

/* LANES complex numbers. In memory too, their real parts are followed by their imaginary ones. */
typedef struct {
    lanes re, im;
} values;

INLINE values load_values(const double *from) { return (values){load(from), load(from + LANES)}; }

INLINE void store_values(double *to, values x) {
    store(to, x.re);
    store(to + LANES, x.im);
}

INLINE values plus(values a, values b) { return (values){a.re + b.re, a.im + b.im}; }
INLINE values minus(values a, values b) { return (values){a.re - b.re, a.im - b.im}; }

/* a + i*b, or a - i*b. */
INLINE values plus_i(values a, values b, bool negated) {
    return negated ? (values){a.re + b.im, a.im - b.re} : (values){a.re - b.im, a.im + b.re};
}

INLINE values times(values a, values b, bool conjugated) {
    if (conjugated) return (values){fused_add(a.im, b.im, a.re * b.re), fused_take(a.re, b.im, a.im * b.re)};
    return (values){fused_take(a.im, b.im, a.re * b.re), fused_add(a.re, b.im, a.im * b.re)};
}

INLINE values add_scaled(values sum, values x, lanes factor, bool negated) {
    if (negated) return (values){fused_take(x.re, factor, sum.re), fused_take(x.im, factor, sum.im)};
    return (values){fused_add(x.re, factor, sum.re), fused_add(x.im, factor, sum.im)};
}

INLINE void across_even(bool inverse, size_t radix, values *x) {
    values sum = plus(x[0], x[radix / 2]);
    values difference = minus(x[0], x[radix / 2]);
    if (radix == 2) {
        x[0] = sum;
        x[1] = difference;
        return;
    }
    values odd_sum = plus(x[1], x[3]);
    values odd_difference = minus(x[1], x[3]);
    x[0] = plus(sum, odd_sum);
    x[1] = plus_i(difference, odd_difference, inverse);
    x[2] = minus(sum, odd_sum);
    x[3] = plus_i(difference, odd_difference, !inverse);
}

/* roots[t] is for part t, and part 0 needs none. */
INLINE void even_butterfly(bool inverse, size_t radix, values *x, const values *roots) {
    if (inverse) across_even(true, radix, x);
    UNROLLED for (size_t t = 1; t < radix; t++) x[t] = times(x[t], roots[t], inverse);
    if (!inverse) across_even(false, radix, x);
}

/* Parts t and r - t meet the same cosines and opposite sines, so their sum and difference halve the work. Those
 * and the last sums err by 1 each. Between them are two real matrices, with h = (r-1)/2 products in a row.
 *  - In the norm: scaled to be orthogonal, a matrix has a Frobenius norm of at most sqrt(h + 1). A term is rounded at
 * most h + 1 times, and each of h^2 entries is off by 2 * 0.9 / sqrt(r). So a level errs by 2 + (h+1)^1.5 + 1.8h /
 * sqrt(r).
 *  - Along a path: the cosine's share is rounded h + 2 times before the last sum, and the sine's h + 1. With 0.9 for
 * the root and 1 for that sum, a level errs by hypot(h + 2, h + 1) + 1.9. For r = 3 and 5, both are below 1.5r + 1.4.
 * The parts do not fit the registers, so each is loaded late and stored early. */
INLINE void odd_butterfly(bool inverse, size_t radix, double *at, size_t apart, const values *roots,
                          const values *turns) {
    values sums[MOST_RADIX / 2 + 1];
    values differences[MOST_RADIX / 2 + 1];
    values total = load_values(at);
    UNROLLED for (size_t t = 1; t <= radix / 2; t++) {
        values a = load_values(at + t * apart);
        values b = load_values(at + (radix - t) * apart);
        if (!inverse) {
            a = times(a, roots[t], false);
            b = times(b, roots[radix - t], false);
        }
        sums[t] = plus(a, b);
        differences[t] = minus(a, b);
        total = plus(total, sums[t]);
    }
    UNROLLED for (size_t k = 1; k <= radix / 2; k++) {
        values even = load_values(at);
        values odd = {differences[1].re * turns[k].im, differences[1].im * turns[k].im};
        UNROLLED for (size_t t = 1; t <= radix / 2; t++) {
            size_t j = t * k % radix;
            values turn = turns[j > radix / 2 ? radix - j : j];
            even = add_scaled(even, sums[t], turn.re, false);
            if (t > 1) odd = add_scaled(odd, differences[t], turn.im, j > radix / 2);
        }
        values a = plus_i(even, odd, inverse);
        values b = plus_i(even, odd, !inverse);
        store_values(at + k * apart, inverse ? times(a, roots[k], true) : a);
        store_values(at + (radix - k) * apart, inverse ? times(b, roots[radix - k], true) : b);
    }
    store_values(at, total);
}

INLINE void broadcast_roots(values *roots, const double *table, size_t radix) {
    UNROLLED for (size_t t = 1; t < radix; t++) roots[t] =
        (values){broadcast(table[2 * t - 2]), broadcast(table[2 * t - 1])};
}

INLINE void pass_of_radix(bool inverse, size_t radix, const fft_plan *plan, fft_level level, double *data, span nodes,
                          span columns) {
    size_t apart = 2 * level.stride;
    const double *table = level.roots + nodes.first * 2 * (radix - 1);
    values turns[MOST_RADIX / 2 + 1];
    UNROLLED for (size_t k = 1; k <= radix / 2; k++) turns[k] =
        (values){broadcast(plan->cosines[k]), broadcast(plan->sines[k])};
    data += nodes.first * radix * apart + 2 * columns.first;
    for (size_t node = 0; node < nodes.count; node++, data += radix * apart, table += 2 * (radix - 1)) {
        values roots[MOST_RADIX];
        broadcast_roots(roots, table, radix);
        for (size_t j = 0; j < 2 * columns.count; j += (size_t)2 * LANES) {
            if (radix % 2) {
                odd_butterfly(inverse, radix, data + j, apart, roots, turns);
                continue;
            }
            values x[4];
            UNROLLED for (size_t t = 0; t < radix; t++) x[t] = load_values(data + j + t * apart);
            even_butterfly(inverse, radix, x, roots);
            UNROLLED for (size_t t = 0; t < radix; t++) store_values(data + j + t * apart, x[t]);
        }
    }
}

INLINE void any_pass(bool inverse, const fft_plan *plan, const fft_level *level, double *data, span nodes,
                     span columns) {
    if (level->radix == 4 && level->stride == LANES && columns.count) { /* with no loop over the columns */
        pass_of_radix(inverse, 4, plan, (fft_level){4, LANES, level->roots}, data, nodes, (span){0, LANES});
        return;
    }
    switch (level->radix) {
    case 2: pass_of_radix(inverse, 2, plan, *level, data, nodes, columns); break;
    case 3: pass_of_radix(inverse, 3, plan, *level, data, nodes, columns); break;
    case 4: pass_of_radix(inverse, 4, plan, *level, data, nodes, columns); break;
    default: pass_of_radix(inverse, 5, plan, *level, data, nodes, columns);
    }
}

/* Runs one level of some nodes, for some of the columns of their parts. */
static void forward_pass(const fft_plan *plan, const fft_level *level, double *data, span nodes, span columns) {
    any_pass(false, plan, level, data, nodes, columns);
}

static void inverse_pass(const fft_plan *plan, const fft_level *level, double *data, span nodes, span columns) {
    any_pass(true, plan, level, data, nodes, columns);
}

INLINE void move_columns(bool inverse, const double *table, quarters to, quarters from, size_t columns) {
    values roots[4];
    broadcast_roots(roots, table, 4);
    for (size_t j = 0; j < 2 * columns; j += (size_t)2 * LANES) {
        values x[4];
        UNROLLED for (size_t t = 0; t < 4; t++) x[t] = load_values(from.start + j + t * from.apart);
        even_butterfly(inverse, 4, x, roots);
        UNROLLED for (size_t t = 0; t < 4; t++) store_values(to.start + j + t * to.apart, x[t]);
    }
}

static void moving_pass(bool inverse, const double *roots, quarters to, quarters from, size_t columns) {
    if (inverse)
        move_columns(true, roots, to, from, columns);
    else
        move_columns(false, roots, to, from, columns);
}

INLINE void transpose_values(values x[LANES]) {
    lanes re[LANES];
    lanes im[LANES];
    UNROLLED for (size_t i = 0; i < LANES; i++) {
        re[i] = x[i].re;
        im[i] = x[i].im;
    }
    transpose(re);
    transpose(im);
    UNROLLED for (size_t i = 0; i < LANES; i++) x[i] = (values){re[i], im[i]};
}

enum { LEAF_HAS_RADIX_2 = LANES != 4, LEAF_QUADS = LANES / 4 };

typedef struct {
    const double *of_radix_2, *of_radix_4;
} leaf_roots;

INLINE void leaf_butterfly(bool inverse, size_t radix, values *x, const double *table) {
    values roots[4];
    UNROLLED for (size_t t = 1; t < radix; t++) roots[t] = load_values(table + (t - 1) * 2 * LANES);
    even_butterfly(inverse, radix, x, roots);
}

INLINE void leaf_radix_2(bool inverse, values x[LANES], const double *roots) {
    UNROLLED for (size_t i = 0; i < LANES / 2; i++) {
        values pair[2] = {x[i], x[LANES / 2 + i]};
        leaf_butterfly(inverse, 2, pair, roots);
        x[i] = pair[0];
        x[LANES / 2 + i] = pair[1];
    }
}

INLINE void leaf_levels(bool inverse, values x[LANES], leaf_roots roots, size_t leaf) {
    if (!inverse) transpose_values(x);
    if (LEAF_HAS_RADIX_2 && !inverse) leaf_radix_2(false, x, roots.of_radix_2 + leaf * 2 * LANES);
    UNROLLED for (size_t quad = 0; quad != LEAF_QUADS; quad++)
        leaf_butterfly(inverse, 4, x + 4 * quad, roots.of_radix_4 + (leaf * LEAF_QUADS + quad) * 6 * LANES);
    if (LEAF_HAS_RADIX_2 && inverse) leaf_radix_2(true, x, roots.of_radix_2 + leaf * 2 * LANES);
    if (inverse) transpose_values(x);
}

/* With a product, also the inverse levels, while the leaf is in registers. `run` counts values. */
INLINE void leaves(leaf_work work, const descent *task, double *restrict data, span run) {
    const fft_plan *plan = task->plan;
    const double *factor = task->factor;
    const double *addend[] = {task->addend[0], task->addend[1]};
    leaf_roots roots = {plan->levels[plan->depth].roots, plan->levels[plan->depth + LEAF_HAS_RADIX_2].roots};
    for (size_t leaf = run.first / LEAF; leaf < (run.first + run.count) / LEAF; leaf++) {
        size_t at = leaf * 2 * LEAF;
        values x[LANES];
        UNROLLED for (size_t i = 0; i < LANES; i++) x[i] = load_values(data + at + i * 2 * LANES);
        leaf_levels(false, x, roots, leaf);
        UNROLLED for (size_t i = 0; i < LANES; i++) {
            if (work != ONLY_FORWARD)
                x[i] = times(x[i], work == SQUARE ? x[i] : load_values(factor + at + i * 2 * LANES), false);
            if (work == MULTIPLY_AND_ADD)
                x[i] = plus(x[i], times(load_values(addend[0] + at + i * 2 * LANES),
                                        load_values(addend[1] + at + i * 2 * LANES), false));
            store_values(data + at + i * 2 * LANES, x[i]);
        }
    }
    if (work == ONLY_FORWARD) return;
    for (size_t leaf = run.first / LEAF; leaf < (run.first + run.count) / LEAF; leaf++) {
        size_t at = leaf * 2 * LEAF;
        values x[LANES];
        UNROLLED for (size_t i = 0; i < LANES; i++) x[i] = load_values(data + at + i * 2 * LANES);
        leaf_levels(true, x, roots, leaf);
        UNROLLED for (size_t i = 0; i < LANES; i++) store_values(data + at + i * 2 * LANES, x[i]);
    }
}
