/* A transform whose values are spread over a team that need not share memory.
 *
 * As in share.h, a worker has one run in every period of columns. Here it stores those runs alone, side by side. The
 * top levels only combine columns that are whole periods apart, so on its own array they are the top levels of a
 * shorter transform. Below them, the transform falls apart into nodes. So a convolution takes three exchanges:
 *   1. each worker receives, from all, their columns of the nodes that it has been dealt;
 *   2. it transforms and multiplies those nodes, transforms them back, and returns the columns;
 *   3. once they are coefficients, it receives the few before each of its runs, whose carries reach into it.
 * A second factor takes one more. */
#pragma once

#include "engine/fft/transform/fft.h"

/* This says how the nodes of one plan are dealt out. */
typedef struct spread_plan {
    fft_plan top;   /* for the worker's own columns */
    fft_plan nodes; /* with the roots of its own nodes */
    size_t depth;   /* of the top levels */
    size_t length;  /* of a node */
    size_t count;   /* of its own nodes */
    alltoall x, y;
} spread_plan;

typedef struct spread {
    fft_share share;     /* of the worker's own arrays */
    size_t used;         /* workers. The others have no columns */
    size_t period, runs; /* a worker has one run in each of the periods */
    bool moves_in_pass;  /* a node's first level reads and writes the received slices, which saves copying them */
    span *run_of;        /* by worker */
    spread_plan first, half;
    size_t received;           /* the most doubles in an all-to-all */
    size_t batch_doubles;      /* the most in x_nodes */
    double *x_nodes, *y_nodes; /* the few nodes that are being multiplied, each in one piece */
    alltoall halos, to_leader;
} spread;

static inline size_t size_of(const spread *self) { return (size_t)self->share.workers->size; }
static inline size_t rank_of(const spread *self) { return (size_t)self->share.workers->rank; }

/* A slice is what one worker has of one node. Returns its doubles. */
static inline size_t slice_of(const spread *self, const spread_plan *plan, size_t worker) {
    return 2 * plan->length / self->period * self->run_of[worker].count;
}

/* Deals out n digits, and a reduction's two plans. Returns false if memory runs out. */
bool spread_make(spread *self, team *workers, const fft_kernel *transforms, size_t n, reduction_kind kind,
                 pool *memory);

/* It then needs so many doubles, which the caller places beside its other arrays. All are from team_allocate. */
size_t spread_room_length(const spread *self);
void spread_use_room(spread *self, double *room);

/* Doubles in a worker's part of a spectrum, and in its part of a packed array. */
static inline size_t spread_spectrum_length(const spread_plan *plan) { return 2 * plan->count * plan->length; }
static inline size_t spread_packed_length(const spread *self) {
    return self->runs * (self->run_of[self->share.workers->rank].count + HALO);
}

/* r = the worker's own digits of x. */
void spread_digits(const spread *self, unsigned bits, double *r, number x);

/* All workers call the rest together. A job's plan is one of the two tops. */

/* As the kernel's, where `share` is that of a spread. A spectrum holds the worker's own nodes. The first goes by way of
 * job->work, which others may read until the next collective call. */
convolver spread_transform, spread_convolve;

/* On the leader, all = all the digits. The others must leave theirs alone until the next collective call. */
void spread_collect(spread *self, double *all, double *digits);
