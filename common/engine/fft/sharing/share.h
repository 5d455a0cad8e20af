/* How a team that shares memory divides the columns of a product.
 *
 * In every `period` of columns, each worker has one run. It keeps them from the end of one product to the start of
 * the next. Neighbouring runs of two workers would make the processor's prefetching steal lines from each, so arrays
 * inside a product are packed: each worker's runs lie together, every one after a halo that repeats the HALO columns
 * before it. A team of one has a single run, and then packing changes nothing. */
#pragma once

#include "team/team.h"

struct fft_plan;

enum {
    HALO = 16,      /* carrying reads this far before a run, and ignores twice as much that it reads after it */
    LEAST_HALO = 8, /* no earlier column changes a digit of the run */
};

/* A worker's run in period i starts at entry start + i * pitch. */
typedef struct layout {
    size_t start, pitch;
} layout;

typedef struct fft_share {
    team *workers;
    size_t period, count; /* of columns: in a period, and in this worker's run */
    layout plain, packed;
    layout following; /* the packed runs whose halos repeat this worker's columns */
} fft_share;

/* How many levels a team does by columns, before it deals out whole nodes. */
size_t fft_shared_depth(const struct fft_plan *plan, size_t workers);

/* The longest period in which those levels of both plans stay within a worker's own columns. */
size_t fft_shared_period(const struct fft_plan *first, const struct fft_plan *half, size_t workers);

/* All the columns, for a team of one. */
fft_share fft_share_all(team *workers);

/* This divides 2 * half->n columns so as to suit both plans. A packed array takes up to twice that many entries. */
fft_share fft_share_of(team *workers, const struct fft_plan *first, const struct fft_plan *half);

/* How far apart a worker's columns lie, if their numbers differ by that multiple of the period. */
static inline size_t distance_in(layout array, const fft_share *share, size_t columns) {
    return array.pitch == share->period ? columns : columns / share->period * array.pitch;
}
