/* A convolution on spread values. Its three exchanges are those that spread.h lists. */
#include "engine/fft/sharing/spread.h"

/* Does the top levels on the worker's columns, and starts the all-to-all that takes them to the nodes' workers. */
static void send_columns(const spread *self, const convolution *job, alltoall *parts, double *columns,
                         const double *digits, layout of_digits) {
    size_t depth = ((const spread_plan *)job->plan)->depth;
    job->plan->kernel->forward_top(job, depth, columns, digits, of_digits, &self->share);
    parts->sent.base = columns;
    team_alltoall_start(self->share.workers, parts);
}

/* A worker takes its nodes a few at a time, so that they stay in the cache. */
typedef struct {
    const spread_plan *plan;
    const alltoall *parts; /* in which their slices have arrived */
    span nodes;
    double *whole; /* where the slices are joined */
} node_batch;

typedef enum { JOIN_SLICES, SPLIT_INTO_SLICES } direction;

static void copy_nodes(const spread *self, node_batch batch, direction way) {
    activity before = profile_switch(self->share.workers->account, COMMUNICATING);
    size_t runs = batch.nodes.count * batch.plan->length / self->period;
    for (size_t worker = 0; worker < self->used; worker++) {
        span run = self->run_of[worker];
        size_t bytes = 2 * run.count * sizeof(double);
        double *sliced =
            (double *)batch.parts->arrived[worker] + batch.nodes.first * slice_of(self, batch.plan, worker);
        for (size_t i = 0; i < runs; i++) {
            double *joined = batch.whole + 2 * (i * self->period + run.first);
            if (way == JOIN_SLICES)
                memcpy(joined, sliced, bytes);
            else
                memcpy(sliced, joined, bytes);
            sliced += 2 * run.count;
        }
    }
    profile_switch(self->share.workers->account, before);
}

/* This does the nodes' first level on the way, or its inverse on the way back. That saves the copy. */
static void move_in_pass(const spread *self, node_batch batch, direction way) {
    const fft_plan *plan = &batch.plan->nodes;
    const fft_level *level = &plan->levels[batch.plan->depth];
    for (size_t i = 0; i < batch.nodes.count; i++) {
        size_t node = batch.nodes.first + i;
        const double *roots = level->roots + 6 * node;
        for (size_t worker = 0; worker < self->used; worker++) {
            span run = self->run_of[worker];
            size_t slice = slice_of(self, batch.plan, worker);
            quarters sliced = {(double *)batch.parts->arrived[worker] + node * slice, slice / 4};
            for (size_t column = run.first; column < level->stride; column += self->period) {
                quarters joined = {batch.whole + 2 * (i * batch.plan->length + column), 2 * level->stride};
                if (way == JOIN_SLICES)
                    plan->kernel->moving_pass(false, roots, joined, sliced, run.count);
                else
                    plan->kernel->moving_pass(true, roots, sliced, joined, run.count);
                sliced.start += 2 * run.count;
            }
        }
    }
}

static void move_nodes(const spread *self, node_batch batch, direction way) {
    if (self->moves_in_pass)
        move_in_pass(self, batch, way);
    else
        copy_nodes(self, batch, way);
}

/* Joins the nodes and takes them down to the leaves. After a product, it takes them up and splits them again. */
static void work_on(const spread *self, node_batch batch, descent task) {
    /* In this copy of the plan, the batch's first node is node 0. */
    fft_plan of_batch = batch.plan->nodes;
    fft_level *top = of_batch.levels + batch.plan->depth;
    for (fft_level *level = top; level[-1].stride > 1; level++)
        level->roots += batch.nodes.first * batch.plan->length / level[-1].stride * 2 * (level->radix - 1);
    task.plan = &of_batch;
    task.data = batch.whole;

    move_nodes(self, batch, JOIN_SLICES);
    if (self->moves_in_pass) /* which has already split each node into four */
        of_batch.kernel->descend(&task, top + 1, (span){0, 4 * batch.nodes.count});
    else
        of_batch.kernel->descend(&task, top, (span){0, batch.nodes.count});
    if (task.work != ONLY_FORWARD) move_nodes(self, batch, SPLIT_INTO_SLICES);
}

/* Copies out the end of each run, which is the halo of a run of the next worker.
 *
 * Worker 0's run follows the last worker's of the period before, so the last worker sends each end one place later.
 * Its first halo comes from just before its own array, where the inverse has put the top coefficients. */
static void pack_halos(const spread *self, const double *coefficients) {
    double *sent = self->halos.sent.base;
    size_t filled = 0;
    if (rank_of(self) + 1 == self->used) {
        memcpy(sent, coefficients - LEAST_HALO, LEAST_HALO * sizeof *sent);
        filled = 1;
    }
    for (size_t run = 0; filled + run < self->runs; run++) {
        const double *end = coefficients + run * self->share.packed.pitch + self->share.count;
        memcpy(sent + (filled + run) * LEAST_HALO, end - LEAST_HALO, LEAST_HALO * sizeof *sent);
    }
}

static void pass_halos(spread *self, double *coefficients) {
    size_t rank = rank_of(self);
    bool has_columns = rank < self->used;
    if (has_columns) pack_halos(self, coefficients);
    team_alltoall_start(self->share.workers, &self->halos);
    if (!has_columns) return;
    const double *received = self->halos.arrived[(rank + self->used - 1) % self->used];
    for (size_t run = 0; run < self->runs; run++) {
        double *start = coefficients + run * self->share.packed.pitch;
        memcpy(start - LEAST_HALO, received + run * LEAST_HALO, LEAST_HALO * sizeof *received);
    }
}

static spread_plan *plan_of(spread *self, const convolution *job) {
    return job->plan == &self->first.top ? &self->first : &self->half;
}

void spread_transform(const convolution *job, const fft_share *share) {
    spread *self = (spread *)share;
    if (size_of(self) == 1) {
        job->plan->kernel->transform(job, share);
        return;
    }
    spread_plan *plan = plan_of(self, job);
    send_columns(self, job, &plan->x, job->work, job->y, share->plain);
    node_batch all = {plan, &plan->x, {0, plan->count}, job->y_spectrum};
    if (plan->count) work_on(self, all, (descent){.work = ONLY_FORWARD});
}

/* Multiplies some of the worker's nodes of x by those of the other factor. */
static void multiply_nodes(const spread *self, const spread_plan *plan, const convolution *job, span nodes) {
    size_t at = 2 * nodes.first * plan->length;
    descent task = {.work = work_of(job)};
    if (job->y) {
        work_on(self, (node_batch){plan, &plan->y, nodes, self->y_nodes}, (descent){.work = ONLY_FORWARD});
        task.factor = self->y_nodes;
    } else if (job->y_spectrum) {
        task.factor = job->y_spectrum + at;
    }
    if (job->addend[0]) {
        task.addend[0] = job->addend[0] + at;
        task.addend[1] = job->addend[1] + at;
    }
    work_on(self, (node_batch){plan, &plan->x, nodes, self->x_nodes}, task);
}

void spread_convolve(const convolution *job, const fft_share *share) {
    const fft_kernel *transforms = job->plan->kernel;
    spread *self = (spread *)share;
    if (size_of(self) == 1) {
        transforms->convolve(job, share);
        return;
    }
    spread_plan *plan = plan_of(self, job);
    if (job->y) send_columns(self, job, &plan->y, job->y_spectrum, job->y, share->plain);
    send_columns(self, job, &plan->x, job->work, job->x, job->x_is_packed ? share->packed : share->plain);

    size_t fewest = whole_leaves(plan->length, transforms->lanes) / plan->length;
    for (size_t first = 0; first < plan->count; first += fewest) multiply_nodes(self, plan, job, (span){first, fewest});
    team_alltoall_return(share->workers, &plan->x);

    transforms->inverse_top(job, plan->depth, share);
    pass_halos(self, wraps(job->output) ? job->folded : job->upper);
}
