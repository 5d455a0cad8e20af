/* The transform of one tree, on lanes.h.
 *
 * Node k of a tree, numbered from 1 as in a heap, is a polynomial modulo x^m - roots[k]^2. It splits into
 * its remainders modulo x^(m/2) - roots[k] and x^(m/2) + roots[k], nodes 2k and 2k + 1. Once nodes are
 * one vector long, LANES of them are transposed, and each lane goes on with roots of its own. Results
 * stay in that order, since only products and the inverse transform read them.
 *
 * Bounds, in multiples of p, from multiply_mod's with roots of at most 1/2. A forward step takes values
 * below 1.93 to values below 1.93, whose products stay below 4. An inverse step takes values below 1.6
 * to values below 1.6, and multiplies none above 6.4. Sums of two products are reduced first. */
#pragma once

#include "engine/ntt/lanes.h"

enum { LEAF = LANES * LANES, CACHED_NODE = 2048 /* doubles that a first-level cache holds with their roots */ };

INLINE void forward2(lanes *a, lanes *b, lanes root, prime_field f) {
    lanes low = reduce(*a, f);
    lanes high = multiply_mod(*b, root, f);
    *a = low + high;
    *b = low - high;
}

INLINE void inverse2(lanes *a, lanes *b, lanes root, prime_field f) {
    lanes difference = *a - *b;
    *a = reduce(*a + *b, f);
    *b = multiply_mod(difference, root, f);
}

/* Two levels: a node's root, then its children's. */
INLINE void forward4(lanes x[4], lanes root, lanes left, lanes right, prime_field f) {
    lanes first = reduce(x[0], f);
    lanes third = multiply_mod(x[2], root, f);
    lanes fourth = multiply_mod(x[3], root, f);
    lanes of_left = multiply_mod(x[1] + fourth, left, f);
    lanes of_right = multiply_mod(x[1] - fourth, right, f);
    x[0] = (first + third) + of_left;
    x[1] = (first + third) - of_left;
    x[2] = (first - third) + of_right;
    x[3] = (first - third) - of_right;
}

INLINE void inverse4(lanes x[4], lanes root, lanes left, lanes right, prime_field f) {
    lanes left_sum = x[0] + x[1];
    lanes right_sum = x[2] + x[3];
    lanes of_left = multiply_mod(x[0] - x[1], left, f);
    lanes of_right = multiply_mod(x[2] - x[3], right, f);
    x[0] = reduce(left_sum + right_sum, f);
    x[1] = of_left + of_right;
    x[2] = multiply_mod(left_sum - right_sum, root, f);
    x[3] = multiply_mod(of_left - of_right, root, f);
}

INLINE void step4(bool inverse, lanes x[4], lanes root, lanes left, lanes right, prime_field f) {
    if (inverse)
        inverse4(x, root, left, right, f);
    else
        forward4(x, root, left, right, f);
}

/* Two levels of one node whose quarters are `stride` apart, for `count` of its columns. */
INLINE void pass4(bool inverse, double *to, const double *from, size_t stride, size_t count, const double *roots,
                  size_t node, prime_field f) {
    lanes root = broadcast(roots[node]);
    lanes left = broadcast(roots[2 * node]);
    lanes right = broadcast(roots[2 * node + 1]);
    for (size_t j = 0; j < count; j += LANES) {
        lanes x[4];
        UNROLLED for (size_t i = 0; i < 4; i++) x[i] = load(from + j + i * stride);
        step4(inverse, x, root, left, right, f);
        UNROLLED for (size_t i = 0; i < 4; i++) store(to + j + i * stride, x[i]);
    }
}

INLINE void pass2(bool inverse, double *to, const double *from, size_t half, double root, prime_field f) {
    for (size_t j = 0; j < half; j += LANES) {
        lanes a = load(from + j);
        lanes b = load(from + j + half);
        (inverse ? inverse2 : forward2)(&a, &b, broadcast(root), f);
        store(to + j, a);
        store(to + j + half, b);
    }
}

/* The levels inside LANES one-vector nodes, from `node` on. Below them, a table holds each group's roots
 * lane by lane: see leaf_order in plan.c. */
INLINE void leaf(bool inverse, double *data, const double *roots, size_t node, prime_field f) {
    enum { QUADS = LANES / 4 };
    lanes x[LANES];
    UNROLLED for (size_t i = 0; i < LANES; i++) x[i] = load(data + i * LANES);
    if (!inverse) transpose(x);
    if (QUADS == 2 && !inverse)
        UNROLLED for (size_t i = 0; i < 4; i++) forward2(&x[i], &x[LANES - 4 + i], load(roots + node), f);
    UNROLLED for (size_t quad = 0; quad < QUADS; quad++) {
        size_t at = QUADS * node + quad * LANES;
        step4(inverse, x + 4 * quad, load(roots + at), load(roots + 2 * at), load(roots + 2 * at + LANES), f);
    }
    if (QUADS == 2 && inverse)
        UNROLLED for (size_t i = 0; i < 4; i++) inverse2(&x[i], &x[LANES - 4 + i], load(roots + node), f);
    if (inverse) transpose(x);
    UNROLLED for (size_t i = 0; i < LANES; i++) store(data + i * LANES, x[i]);
}

static inline bool has_odd_levels(size_t length) { return __builtin_ctzll(length / LANES) % 2; }

INLINE void level_pair(bool inverse, double *data, const double *from, size_t length, size_t parts, const double *roots,
                       size_t node, prime_field f) {
    size_t part = length / parts;
    for (size_t i = 0, at = 0; i < parts; i++, at += part)
        pass4(inverse, data + at, from + at, part / 4, part / 4, roots, node * parts + i, f);
}

INLINE void leaves(bool inverse, double *data, size_t length, const double *roots, size_t node, prime_field f) {
    size_t first = node * (length / LANES);
    for (size_t i = 0; i < length / LANES; i += LANES) leaf(inverse, data + i * LANES, roots, first + i, f);
}

/* A whole node of at least LEAF values. `from` may be `data`. Depth first, until a node fits the cache. */
// NOLINTNEXTLINE(misc-no-recursion)
static void forward_node(double *data, const double *from, size_t length, const double *roots, size_t node, double p) {
    prime_field f = field_of(p);
    if (length > CACHED_NODE) {
        level_pair(false, data, from, length, 1, roots, node, f);
        for (size_t i = 0, at = 0; i < 4; i++, at += length / 4)
            forward_node(data + at, data + at, length / 4, roots, 4 * node + i, p);
        return;
    }
    size_t parts = 1;
    if (has_odd_levels(length)) {
        pass2(false, data, from, length / 2, roots[node], f);
        from = data;
        parts = 2;
    }
    for (; parts * LANES < length; parts *= 4, from = data)
        level_pair(false, data, from, length, parts, roots, node, f);
    leaves(false, data, length, roots, node, f);
}

/* Undoes forward_node, given the inverse roots, and leaves every value `length` times too large. */
// NOLINTNEXTLINE(misc-no-recursion)
static void inverse_node(double *data, size_t length, const double *roots, size_t node, double p) {
    prime_field f = field_of(p);
    if (length > CACHED_NODE) {
        for (size_t i = 0; i < 4; i++) inverse_node(data + i * (length / 4), length / 4, roots, 4 * node + i, p);
        level_pair(true, data, data, length, 1, roots, node, f);
        return;
    }
    leaves(true, data, length, roots, node, f);
    for (size_t parts = length / LANES / 4; parts; parts /= 4)
        level_pair(true, data, data, length, parts, roots, node, f);
    if (has_odd_levels(length)) pass2(true, data, data, length / 2, roots[node], f);
}

/* Splits a line of digits into three trees, `tree` apart. Substituting -x for x makes the negacyclic half cyclic. */
INLINE void forward3(double *to, const double *from, size_t tree, size_t count, double sign, lanes cube_root,
                     prime_field f) {
    for (size_t j = 0; j < count; j += LANES) {
        lanes a = load(from + j);
        lanes b = load(from + j + tree) * broadcast(sign);
        lanes c = load(from + j + 2 * tree);
        lanes turned = multiply_mod(b - c, cube_root, f);
        store(to + j, a + b + c);
        store(to + j + tree, a - c + turned);
        store(to + j + 2 * tree, a - b - turned);
    }
}

INLINE void inverse3(double *data, size_t tree, size_t count, double sign, lanes cube_root, prime_field f) {
    for (size_t j = 0; j < count; j += LANES) {
        lanes a = load(data + j);
        lanes b = load(data + j + tree);
        lanes c = load(data + j + 2 * tree);
        lanes turned = multiply_mod(c - b, cube_root, f);
        store(data + j, reduce(a + b + c, f));
        store(data + j + tree, reduce(a - b + turned, f) * broadcast(sign));
        store(data + j + 2 * tree, reduce(a - c - turned, f));
    }
}
