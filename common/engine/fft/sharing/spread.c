/* Which worker has which columns and nodes, and what each exchange carries. This is worked out once for a modulus. */
#include "engine/fft/sharing/spread.h"

enum { LONG_RUN = 64 /* columns, beside which a halo costs little */ };

/* Says whether the first level of a node has the radix 4. */
static bool goes_on_by_4(const fft_plan *plan, size_t workers) {
    size_t depth = fft_shared_depth(plan, workers);
    return depth < plan->depth && plan->levels[depth].radix == 4;
}

/* Uses as many workers as can have a run that fills a halo, and gives each its run. */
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

/* Returns the nodes that are dealt to a worker. */
static span nodes_of(const spread *self, const spread_plan *plan, size_t worker) {
    size_t fewest = whole_leaves(plan->length, plan->nodes.kernel->lanes) / plan->length;
    return worker < self->used ? share_of(plan->nodes.n / plan->length, fewest, worker, self->used) : (span){0, 0};
}

static bool alltoall_open(alltoall *parts, size_t size, pool *memory) {
    int *numbers = pool_bytes(memory, 5 * size * sizeof *numbers);
    parts->arrived = pool_bytes(memory, size * sizeof *parts->arrived);
    if (memory->failed) return false;
    parts->sent = (parted){NULL, numbers, numbers + size};
    parts->received = (parted){NULL, numbers + 2 * size, numbers + 3 * size};
    parts->origins = numbers + 4 * size;
    return true;
}

static int bytes_of(size_t doubles) { return (int)(doubles * sizeof(double)); }

/* Lays the received parts side by side, and returns their doubles. A worker's own part never moves. */
static size_t alltoall_settle(alltoall *parts, const spread *self) {
    parts->sent.lengths[rank_of(self)] = 0;
    parts->received.lengths[rank_of(self)] = 0;
    int total = 0;
    for (size_t sender = 0; sender < size_of(self); sender++) {
        parts->received.starts[sender] = total;
        total += parts->received.lengths[sender];
    }
    return (size_t)total / sizeof(double);
}

/* Plans a transform of length n, and the all-to-all that turns the workers' columns into their nodes. */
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

    plan->top.n = n / self->period * self->share.count;
    for (fft_level *level = plan->top.levels; level < plan->top.levels + plan->depth; level++)
        level->stride = level->stride / self->period * self->share.count;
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

/* Finds how much room the all-to-alls and the nodes need. A second factor is exchanged just as the first is. */
static bool measure_room(spread *self, pool *memory) {
    size_t lanes = self->first.nodes.kernel->lanes;
    self->received = max_size(alltoall_settle(&self->first.x, self), alltoall_settle(&self->half.x, self));
    self->batch_doubles = 2 * max_size(whole_leaves(self->first.length, lanes), whole_leaves(self->half.length, lanes));
    self->first.y = self->first.x;
    self->first.y.arrived = pool_bytes(memory, size_of(self) * sizeof *self->first.y.arrived);
    return !memory->failed;
}

/* Plans two small exchanges: of halos with the next worker, and of all digits with the leader. */
static bool plan_small_exchanges(spread *self, pool *memory) {
    size_t rank = rank_of(self);
    size_t used = self->used;
    if (!alltoall_open(&self->halos, size_of(self), memory) || !alltoall_open(&self->to_leader, size_of(self), memory))
        return false;
    if (rank < used) {
        int halo_bytes = bytes_of(self->runs * LEAST_HALO);
        self->halos.sent.lengths[(rank + 1) % used] = halo_bytes;
        self->halos.received.lengths[(rank + used - 1) % used] = halo_bytes;
    }
    self->halos.received.base = fft_doubles(memory, alltoall_settle(&self->halos, self));

    self->to_leader.sent.lengths[0] = bytes_of(2 * self->half.top.n);
    if (rank == 0)
        for (size_t worker = 0; worker < used; worker++)
            self->to_leader.received.lengths[worker] = bytes_of(self->runs * self->run_of[worker].count);
    self->to_leader.received.base = fft_doubles(memory, alltoall_settle(&self->to_leader, self));
    return !memory->failed;
}

bool spread_make(spread *self, team *workers, const fft_kernel *transforms, size_t n, reduction_kind kind,
                 pool *memory) {
    self->share = fft_share_all(workers);
    self->run_of = pool_bytes(memory, size_of(self) * sizeof *self->run_of);
    if (!self->run_of) return false;
    choose_workers(self, transforms, n, first_length(kind, n));
    assert(self->used > 1 || workers->size == 1);
    size_t count = self->run_of[rank_of(self)].count;
    size_t period = max_size(count, 1);
    if (workers->size > 1)
        self->share = (fft_share){workers, period, count, .plain = {0, period}, .packed = {0, count + HALO}};
    if (!make_plan(self, &self->first, transforms, first_length(kind, n), first_twist(kind), memory)) return false;
    if (!make_plan(self, &self->half, transforms, n / 2, QUARTER_TURN, memory)) return false;
    if (!plan_small_exchanges(self, memory)) return false;
    return workers->size == 1 || measure_room(self, memory);
}

size_t spread_room_length(const spread *self) {
    return 2 * (self->batch_doubles + HALO + self->received) + HALO + self->runs * LEAST_HALO;
}

/* Both plans take turns in it. */
void spread_use_room(spread *self, double *room) {
    self->x_nodes = room;
    self->y_nodes = self->x_nodes + self->batch_doubles + HALO;
    double *received = self->y_nodes + self->batch_doubles + HALO;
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
    team_alltoall_start(self->share.workers, &self->to_leader);
    if (!team_leads(self->share.workers)) return;
    for (size_t worker = 0; worker < self->used; worker++) {
        span run = self->run_of[worker];
        for (size_t i = 0; i < self->runs; i++)
            memcpy(all + i * self->period + run.first, (double *)self->to_leader.arrived[worker] + i * run.count,
                   run.count * sizeof *all);
    }
}
