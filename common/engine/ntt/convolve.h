/* Products of lines, shared out over a team.
 *
 * With no more workers than lines, each takes whole lines and meets nobody. With more, a group shares
 * each line: the top levels by columns, a barrier, whole nodes below them, a barrier, and the top levels
 * of the inverse by columns again. */
#pragma once

#include "engine/ntt/butterflies.h"
#include "engine/ntt/ntt.h"

typedef struct {
    size_t first, count;
} span;

/* Part `index` of `parts`, cut at multiples of `step`. */
static inline span share_of(size_t total, size_t step, size_t index, size_t parts) {
    size_t first = total / step * index / parts * step;
    return (span){first, total / step * (index + 1) / parts * step - first};
}

/* One worker's part of one line. */
typedef struct {
    const ntt_plan *plan;
    const ntt_prime *prime;
    int half, prime_index;
    size_t node_length; /* of the nodes that are dealt out whole */
    span columns;       /* of every such node, for the levels above them */
    span nodes;         /* as offsets into the line */
} line_share;

static line_share line_share_of(const ntt_plan *plan, int line, size_t member, size_t group) {
    line_share own = {.plan = plan, .half = line % HALVES, .prime_index = line / HALVES, .node_length = plan->tree};
    own.prime = &plan->primes[own.prime_index];
    own.columns.count = plan->tree;
    own.nodes.count = plan->n;
    if (group == 1) return own;
    while (plan->n / own.node_length % group && plan->n / own.node_length < 8 * group && own.node_length / 4 >= LEAF)
        own.node_length /= 4;
    own.columns = share_of(own.node_length, LANES, member, group);
    own.nodes = share_of(plan->n, own.node_length, member, group);
    return own;
}

static inline double *line_of(const line_share *own, const spectrum *whole) {
    return whole->lines[own->half][own->prime_index];
}

static inline const double *tree_roots(const line_share *own, bool inverse, size_t at) {
    return own->prime->roots[inverse] + (size_t)own->half * own->plan->n + (at & ~(own->plan->tree - 1));
}

/* The number, in its tree, of the node of that length at that offset in the line. */
static inline size_t node_at(const line_share *own, size_t at, size_t length) {
    return (own->plan->tree | (at & (own->plan->tree - 1))) >> __builtin_ctzll(length);
}

/* One pair of levels over this worker's columns of all nodes of that length. */
static void top_pass(const line_share *own, bool inverse, double *data, const double *from, size_t length) {
    prime_field f = field_of(own->prime->p);
    for (size_t at = 0; at < own->plan->n; at += length)
        for (size_t j = at + own->columns.first; j < at + length / 4; j += own->node_length)
            pass4(inverse, data + j, from + j, length / 4, own->columns.count, tree_roots(own, inverse, at),
                  node_at(own, at, length), f);
}

/* Returns where the values now are: with no levels to do, they are still the digits. */
static const double *forward_top(const line_share *own, double *data, const double *digits) {
    const ntt_plan *plan = own->plan;
    if (plan->n != plan->tree) {
        for (size_t j = own->columns.first; j < plan->tree; j += own->node_length)
            forward3(data + j, digits + j, plan->tree, own->columns.count, own->half ? -1 : 1,
                     broadcast(own->prime->cube_root), field_of(own->prime->p));
        digits = data;
    }
    for (size_t length = plan->tree; length > own->node_length; length /= 4, digits = data)
        top_pass(own, false, data, digits, length);
    return digits;
}

static void inverse_top(const line_share *own, double *data) {
    const ntt_plan *plan = own->plan;
    for (size_t length = 4 * own->node_length; length <= plan->tree; length *= 4)
        top_pass(own, true, data, data, length);
    if (plan->n == plan->tree) return;
    for (size_t j = own->columns.first; j < plan->tree; j += own->node_length)
        inverse3(data + j, plan->tree, own->columns.count, own->half ? -1 : 1, broadcast(own->prime->cube_root),
                 field_of(own->prime->p));
}

static void forward_at(const line_share *own, double *data, const double *from, size_t at) {
    size_t length = own->node_length;
    forward_node(data + at, from + at, length, tree_roots(own, false, at), node_at(own, at, length), own->prime->p);
}

static void multiply_pointwise(const line_share *own, const convolution *job, size_t at) {
    prime_field f = field_of(own->prime->p);
    double *x = line_of(own, job->work) + at;
    const double *y = job->y_spectrum ? line_of(own, job->y_spectrum) + at : x;
    size_t length = own->node_length;
    if (job->addend) {
        const double *addend = line_of(own, job->addend) + at;
        for (size_t j = 0; j < length; j += LANES)
            store(x + j, reduce(multiply_mod(load(x + j), load(y + j), f) + load(addend + j), f));
    } else {
        double *copy = job->keep && own->half == CYCLIC ? line_of(own, job->keep) + at : x;
        for (size_t j = 0; j < length; j += LANES) {
            lanes product = multiply_mod(load(x + j), load(y + j), f);
            store(x + j, product);
            store(copy + j, product);
        }
    }
}

static void convolve_line(const line_share *own, const convolution *job, team *group) {
    double *x = line_of(own, job->work);
    double *y = job->y ? line_of(own, job->y_spectrum) : NULL;
    const double *x_from = forward_top(own, x, job->x);
    const double *y_from = y ? forward_top(own, y, job->y) : NULL;
    if (group) team_barrier(group);
    for (size_t at = own->nodes.first; at < own->nodes.first + own->nodes.count; at += own->node_length) {
        if (y) forward_at(own, y, y_from, at);
        forward_at(own, x, x_from, at);
        multiply_pointwise(own, job, at);
        inverse_node(x + at, own->node_length, tree_roots(own, true, at), node_at(own, at, own->node_length),
                     own->prime->p);
    }
    if (group) team_barrier(group);
    inverse_top(own, x);
}

static void convolve(const ntt_plan *plan, const convolution *job, team *workers) {
    int lines = PRIMES * job->halves;
    int group = workers->size > lines ? workers->size / lines : 1;
    int first = workers->rank * lines / workers->size;
    int last = group > 1 ? first + 1 : (workers->rank + 1) * lines / workers->size;
    for (int line = first; line < last; line++) { /* in this order, a worker keeps its prime from step to step */
        line_share own =
            line_share_of(plan, line * (HALVES / job->halves), (size_t)(workers->rank % group), (size_t)group);
        convolve_line(&own, job, group > 1 ? workers : NULL);
    }
}

static void transform(const ntt_plan *plan, spectrum *r, const double *digits, int halves) {
    for (int line = 0; line < PRIMES * HALVES; line += HALVES / halves) {
        line_share own = line_share_of(plan, line, 0, 1);
        const double *from = forward_top(&own, line_of(&own, r), digits);
        for (size_t at = 0; at < plan->n; at += plan->tree) forward_at(&own, line_of(&own, r), from, at);
    }
}

static void scale(double *r, const double *x, size_t count, double factor, double p) {
    prime_field f = field_of(p);
    for (size_t j = 0; j < count; j += LANES) store(r + j, reduce(multiply_mod(load(x + j), broadcast(factor), f), f));
}
