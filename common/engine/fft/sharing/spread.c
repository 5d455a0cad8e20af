#include "engine/fft/sharing/spread.h"

enum { LONG_RUN = 64 /* columns, beside which a halo costs little */ };

static size_t size_of(const spread *self) { return (size_t)self->own.workers->size; }
static size_t rank_of(const spread *self) { return (size_t)self->own.workers->rank; }

/* ---- Who has what ---- */

static bool goes_on_by_4(const fft_plan *plan, size_t workers) {
    size_t depth = fft_shared_depth(plan, workers);
    return depth < plan->depth && plan->levels[depth].radix == 4;
}

/* Returns how many workers can have a run that fills a halo. */
static void choose_workers(spread *self, const fft_kernel *transforms, size_t n, size_t first_n) {
    fft_plan first;
    fft_plan half;
    fft_plan_lay_out(&first, transforms, first_n);
    fft_plan_lay_out(&half, transforms, n / 2);
    self->used = size_of(self);
    while (self->used > 1 && fft_shared_period(&first, &half, self->used) < LEAST_HALO * self->used) self->used--;
    self->period = fft_shared_period(&first, &half, self->used);
    self->moves_in_pass = goes_on_by_4(&first, self->used) && goes_on_by_4(&half, self->used) &&
                          self->period / 4 >= LONG_RUN * self->used && self->period % (4 * transforms->lanes) == 0;
    if (self->moves_in_pass) self->period /= 4;
    self->runs = n / self->period;
    for (size_t worker = 0; worker < self->used; worker++)
        self->run_of[worker] = share_of(self->period, transforms->lanes, worker, self->used);
}

static span nodes_of(const spread *self, const spread_plan *plan, size_t worker) {
    size_t fewest = whole_leaves(plan->length, plan->nodes.kernel->lanes) / plan->length;
    return worker < self->used ? share_of(plan->nodes.n / plan->length, fewest, worker, self->used) : (span){0, 0};
}

/* Doubles that a worker has of any one node. */
static size_t slice_of(const spread *self, const spread_plan *plan, size_t worker) {
    return 2 * plan->length / self->period * self->run_of[worker].count;
}

static bool alltoall_open(alltoall *parts, size_t size, pool *memory) {
    int *numbers = pool_bytes(memory, 5 * size * sizeof *numbers);
    parts->found = pool_bytes(memory, size * sizeof *parts->found);
    if (memory->failed) return false;
    parts->sent = (parted){NULL, numbers, numbers + size};
    parts->received = (parted){NULL, numbers + 2 * size, numbers + 3 * size};
    parts->origins = numbers + 4 * size;
    return true;
}

static int bytes_of(size_t doubles) { return (int)(doubles * sizeof(double)); }

/* Lays the received parts side by side, and returns their doubles. A worker's own part never moves. */
static size_t alltoall_settle(alltoall *parts, const spread *self) {
    parts->sent.lengths[rank_of(self)] = parts->received.lengths[rank_of(self)] = 0;
    int total = 0;
    for (size_t sender = 0; sender < size_of(self); total += parts->received.lengths[sender++])
        parts->received.starts[sender] = total;
    return (size_t)total / sizeof(double);
}

static bool make_plan(spread *self, spread_plan *plan, const fft_kernel *transforms, size_t n, twist c, pool *memory) {
    fft_plan_lay_out(&plan->nodes, transforms, n);
    plan->depth = fft_shared_depth(&plan->nodes, self->used);
    plan->length = plan->nodes.levels[plan->depth - 1].stride;
    span own_nodes = nodes_of(self, plan, rank_of(self));
    plan->count = own_nodes.count;
    if (!fft_plan_part(&plan->nodes, transforms, n, c, plan->depth, own_nodes, memory) ||
        !alltoall_open(&plan->x, size_of(self), memory))
        return false;
    plan->top = plan->nodes;
    if (size_of(self) == 1) return true;

    plan->top.n = n / self->period * self->own.count;
    for (fft_level *level = plan->top.levels; level < plan->top.levels + plan->depth; level++)
        level->stride = level->stride / self->period * self->own.count;
    size_t own_slice = slice_of(self, plan, rank_of(self));
    for (size_t worker = 0; worker < self->used; worker++) {
        span nodes = nodes_of(self, plan, worker);
        plan->x.sent.starts[worker] = bytes_of(nodes.first * own_slice);
        plan->x.sent.lengths[worker] = bytes_of(nodes.count * own_slice);
        plan->x.received.lengths[worker] = bytes_of(plan->count * slice_of(self, plan, worker));
        plan->x.origins[worker] = bytes_of(own_nodes.first * slice_of(self, plan, worker));
    }
    return true;
}

static bool measure_room(spread *self, pool *memory) {
    size_t lanes = self->first.nodes.kernel->lanes;
    self->received = max_size(alltoall_settle(&self->first.x, self), alltoall_settle(&self->half.x, self));
    self->in_hand = 2 * max_size(whole_leaves(self->first.length, lanes), whole_leaves(self->half.length, lanes));
    self->first.y = self->first.x;
    self->first.y.found = pool_bytes(memory, size_of(self) * sizeof *self->first.y.found);
    return !memory->failed;
}

static bool make_small_loans(spread *self, pool *memory) {
    size_t rank = rank_of(self);
    size_t used = self->used;
    if (!alltoall_open(&self->halos, size_of(self), memory) || !alltoall_open(&self->to_leader, size_of(self), memory))
        return false;
    if (rank < used)
        self->halos.sent.lengths[(rank + 1) % used] = self->halos.received.lengths[(rank + used - 1) % used] =
            bytes_of(self->runs * LEAST_HALO);
    self->halos.received.base = fft_doubles(memory, alltoall_settle(&self->halos, self));

    self->to_leader.sent.lengths[0] = bytes_of(2 * self->half.top.n);
    for (size_t worker = 0; !rank && worker < used; worker++)
        self->to_leader.received.lengths[worker] = bytes_of(self->runs * self->run_of[worker].count);
    self->to_leader.received.base = fft_doubles(memory, alltoall_settle(&self->to_leader, self));
    return !memory->failed;
}

bool spread_make(spread *self, team *workers, const fft_kernel *transforms, size_t n, reduction_kind kind,
                 pool *memory) {
    self->own = fft_share_all(workers);
    self->run_of = pool_bytes(memory, size_of(self) * sizeof *self->run_of);
    if (!self->run_of) return false;
    choose_workers(self, transforms, n, first_length(kind, n));
    assert(self->used > 1 || workers->size == 1);
    size_t count = self->run_of[rank_of(self)].count;
    size_t period = max_size(count, 1);
    if (workers->size > 1)
        self->own = (fft_share){workers, period, count, .plain = {0, period}, .packed = {0, count + HALO}};
    return make_plan(self, &self->first, transforms, first_length(kind, n), first_twist(kind), memory) &&
           make_plan(self, &self->half, transforms, n / 2, QUARTER_TURN, memory) && make_small_loans(self, memory) &&
           (workers->size == 1 || measure_room(self, memory));
}

size_t spread_room_length(const spread *self) {
    return 2 * (self->in_hand + HALO + self->received) + HALO + self->runs * LEAST_HALO;
}

/* Both plans take turns in it. */
void spread_use_room(spread *self, double *room) {
    self->x_nodes = room;
    self->y_nodes = self->x_nodes + self->in_hand + HALO;
    double *received = self->y_nodes + self->in_hand + HALO;
    self->first.x.received.base = self->half.x.received.base = received;
    self->first.y.received.base = received + self->received;
    self->halos.sent.base = received + 2 * self->received + HALO;
}

/* ---- Between whole numbers and a worker's digits ---- */

void spread_digits(const spread *self, unsigned bits, double *r, number x) {
    span run = self->run_of[rank_of(self)];
    for (size_t i = 0; i < self->runs; i++)
        digits_from_number(bits, r + i * run.count, (span){i * self->period + run.first, run.count}, x);
}

void spread_collect(spread *self, double *all, double *digits) {
    self->to_leader.sent.base = digits;
    team_alltoall_start(self->own.workers, &self->to_leader);
    for (size_t worker = 0; !rank_of(self) && worker < self->used; worker++) {
        span run = self->run_of[worker];
        for (size_t i = 0; i < self->runs; i++)
            memcpy(all + i * self->period + run.first, (double *)self->to_leader.found[worker] + i * run.count,
                   run.count * sizeof *all);
    }
}

/* ---- A convolution ---- */

static void lend_columns(const spread *self, const convolution *job, alltoall *parts, double *columns,
                         const double *digits, layout of_digits) {
    job->plan->kernel->forward_top(job, ((const spread_plan *)job->plan)->depth, columns, digits, of_digits,
                                   &self->own);
    parts->sent.base = columns;
    team_alltoall_start(self->own.workers, parts);
}

/* Some of the worker's own nodes, whole, and the all-to-all in which it has received their slices. */
typedef struct {
    const spread_plan *plan;
    const alltoall *parts;
    span nodes;
    double *whole;
} handful;

static void copy_nodes(const spread *self, handful held, bool is_back) {
    activity before = profile_switch(self->own.workers->account, COMMUNICATING);
    size_t runs = held.nodes.count * held.plan->length / self->period;
    for (size_t worker = 0; worker < self->used; worker++) {
        span run = self->run_of[worker];
        double *sliced = (double *)held.parts->found[worker] + held.nodes.first * slice_of(self, held.plan, worker);
        for (size_t i = 0; i < runs; i++, sliced += 2 * run.count) {
            double *joined = held.whole + 2 * (i * self->period + run.first);
            memcpy(is_back ? sliced : joined, is_back ? joined : sliced, 2 * run.count * sizeof *joined);
        }
    }
    profile_switch(self->own.workers->account, before);
}

static void move_in_pass(const spread *self, handful held, bool is_back) {
    const fft_plan *plan = &held.plan->nodes;
    const fft_level *level = &plan->levels[held.plan->depth];
    for (size_t i = 0, node = held.nodes.first; i < held.nodes.count; i++, node++)
        for (size_t worker = 0; worker < self->used; worker++) {
            span run = self->run_of[worker];
            size_t slice = slice_of(self, held.plan, worker);
            quarters sliced = {(double *)held.parts->found[worker] + node * slice, slice / 4};
            for (size_t column = run.first; column < level->stride; column += self->period) {
                quarters joined = {held.whole + 2 * (i * held.plan->length + column), 2 * level->stride};
                plan->kernel->moving_pass(is_back, level->roots + 6 * node, is_back ? sliced : joined,
                                          is_back ? joined : sliced, run.count);
                sliced.start += 2 * run.count;
            }
        }
}

/* Takes the nodes in hand and down to the leaves. After a product, takes them up again and puts them back. */
static void work_on(const spread *self, handful held, descent task) {
    size_t depth = held.plan->depth;
    fft_plan from_there = held.plan->nodes;
    for (fft_level *level = from_there.levels + depth; level[-1].stride > 1; level++)
        level->roots += held.nodes.first * held.plan->length / level[-1].stride * 2 * (level->radix - 1);
    (self->moves_in_pass ? move_in_pass : copy_nodes)(self, held, false);
    task.plan = &from_there;
    task.data = held.whole;
    from_there.kernel->descend(&task, from_there.levels + depth + self->moves_in_pass,
                               (span){0, held.nodes.count * (self->moves_in_pass ? 4 : 1)});
    if (task.work != ONLY_FORWARD) (self->moves_in_pass ? move_in_pass : copy_nodes)(self, held, true);
}

/* Worker 0's runs follow the last worker's of the period before. Its first follows what the inverse has put into
 * every worker's first halo, and only the last worker's is right. */
static void pass_halos(spread *self, double *coefficients) {
    size_t rank = rank_of(self);
    size_t pitch = self->own.packed.pitch;
    const double *end = rank + 1 == self->used ? coefficients : coefficients + self->own.count;
    for (size_t i = 0; rank < self->used && i < self->runs; i++) {
        memcpy((double *)self->halos.sent.base + i * LEAST_HALO, end - LEAST_HALO, LEAST_HALO * sizeof *end);
        end = end == coefficients ? coefficients + self->own.count : end + pitch;
    }
    team_alltoall_start(self->own.workers, &self->halos);
    if (rank >= self->used) return;
    const double *received = self->halos.found[(rank + self->used - 1) % self->used];
    for (size_t i = 0; i < self->runs; i++)
        memcpy(coefficients + i * pitch - LEAST_HALO, received + i * LEAST_HALO, LEAST_HALO * sizeof *received);
}

static spread_plan *plan_of(spread *self, const convolution *job) {
    return job->plan == &self->first.top ? &self->first : &self->half;
}

void spread_transform(const convolution *job, const fft_share *own) {
    spread *self = (spread *)own;
    if (size_of(self) == 1) {
        job->plan->kernel->transform(job, own);
        return;
    }
    spread_plan *plan = plan_of(self, job);
    lend_columns(self, job, &plan->x, job->work, job->y, self->own.plain);
    if (plan->count)
        work_on(self, (handful){plan, &plan->x, {0, plan->count}, job->y_spectrum}, (descent){.work = ONLY_FORWARD});
}

void spread_convolve(const convolution *job, const fft_share *own) {
    const fft_kernel *transforms = job->plan->kernel;
    spread *self = (spread *)own;
    if (size_of(self) == 1) {
        transforms->convolve(job, own);
        return;
    }
    spread_plan *plan = plan_of(self, job);
    if (job->y) lend_columns(self, job, &plan->y, job->y_spectrum, job->y, own->plain);
    lend_columns(self, job, &plan->x, job->work, job->x, job->x_is_packed ? own->packed : own->plain);

    size_t fewest = whole_leaves(plan->length, transforms->lanes) / plan->length;
    for (span nodes = {0, fewest}; nodes.first < plan->count; nodes.first += fewest) {
        size_t at = 2 * nodes.first * plan->length;
        descent task = {.work = work_of(job)};
        if (job->y) work_on(self, (handful){plan, &plan->y, nodes, self->y_nodes}, (descent){.work = ONLY_FORWARD});
        if (job->y_spectrum) task.factor = job->y ? self->y_nodes : job->y_spectrum + at;
        for (size_t i = 0; i < 2 && job->addend[0]; i++) task.addend[i] = job->addend[i] + at;
        work_on(self, (handful){plan, &plan->x, nodes, self->x_nodes}, task);
    }
    team_alltoall_return(own->workers, &plan->x);

    transforms->inverse_top(job, plan->depth, own);
    pass_halos(self, wraps(job->output) ? job->folded : job->upper);
}
