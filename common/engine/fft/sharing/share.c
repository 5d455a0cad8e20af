#include "engine/fft/transform/fft.h"

size_t fft_shared_depth(const fft_plan *plan, size_t workers) {
    size_t depth = 1;
    for (size_t nodes = 4; nodes % workers && nodes < 8 * workers && depth < plan->depth;)
        nodes *= plan->levels[depth++].radix;
    return depth;
}

fft_share fft_share_all(team *workers) {
    layout one_run = {0, MAX_BITS};
    return (fft_share){workers, .period = one_run.pitch, .count = one_run.pitch, .plain = one_run, .packed = one_run};
}

static size_t common_divisor(size_t a, size_t b) {
    while (b) {
        size_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

size_t fft_shared_period(const fft_plan *first, const fft_plan *half, size_t workers) {
    return common_divisor(first->levels[fft_shared_depth(first, workers) - 1].stride,
                          half->levels[fft_shared_depth(half, workers) - 1].stride);
}

/* The run of one of `active` workers. */
static fft_share run_of(const fft_plan *half, size_t period, size_t rank, size_t active) {
    span run = share_of(period, half->kernel->lanes, rank, active);
    return (fft_share){.period = period,
                       .count = run.count,
                       .plain = {run.first, period},
                       .packed = {2 * half->n / period * (run.first + rank * HALO), run.count + HALO}};
}

fft_share fft_share_of(team *workers, const fft_plan *first, const fft_plan *half) {
    size_t size = (size_t)workers->size;
    size_t rank = (size_t)workers->rank;
    fft_share share = fft_share_all(workers);
    if (size == 1) return share;
    size_t period = fft_shared_period(first, half, size);
    size_t active = max_size(1, min_size(size, period / HALO)); /* a run must be able to fill a halo */
    if (rank >= active) share.count = 0;
    if (rank >= active || active == 1) return share;
    share = run_of(half, period, rank, active);
    share.workers = workers;
    share.following = run_of(half, period, (rank + 1) % active, active).packed;
    if (rank + 1 == active) share.following.start += share.following.pitch;
    return share;
}
