/* The parameters command: what the cost model needs to know of a machine. Every worker measures at once,
 * and the slowest counts, as it does in a product. docs/formats.md defines each. */
#include "cli/bench/record.h"

enum {
    LONG_ROW = 256,
    SHORT_ROW = 16,
    MESSAGES = 32, /* in a round, so that the gather that ends it weighs little */
    BATCH = 8,
    LONG_MESSAGE = 1024,
    TRIAL_NS = 1500000,
};

/* In nanoseconds. */
typedef struct {
    const char *kernel;
    double ctu_ns, single_ctu_ns, row_ns, add_ns;
    double ttu_ns, message_ns, barrier_ns, gather_ns, g_ns, l_ns;
    double runtime_barrier_ns, region_ns; /* OpenMP's own */
} machine_parameters;

typedef struct {
    team *workers;
    const kernel *rows;
    word *t, *x, *gathered;
} rig;

typedef void exercise(const rig *on, size_t size);

static uint64_t trial_ns(const rig *on, exercise *run, size_t size, uint64_t count) {
    team_barrier(on->workers);
    uint64_t start = clock_ns();
    for (uint64_t i = 0; i < count; i++) run(on, size);
    return team_allreduce_max(on->workers, clock_ns() - start);
}

/* One pause can make a short trial look long enough, so it takes two in a row, and the quicker counts. */
static double ns_each(const rig *on, exercise *run, size_t size) {
    for (uint64_t count = 4;; count *= 3) {
        uint64_t first = trial_ns(on, run, size, count);
        uint64_t second = first < TRIAL_NS ? 0 : trial_ns(on, run, size, count);
        if (second >= TRIAL_NS) return (double)(first < second ? first : second) / (double)count;
    }
}

static void two_products(const rig *on, size_t length) {
    on->rows->addmul_2(on->t, on->x, on->t[0] | 1, on->x + 1, WORD_MAX, length);
}
static void one_product(const rig *on, size_t length) { on->rows->addmul_1(on->t, on->x, on->t[0] | 1, length); }
static void addition(const rig *on, size_t length) { words_add(on->t, on->t, on->x, length); }
static void gather(const rig *on, size_t length) { team_gather(on->workers, on->gathered, on->t, length); }

static void barriers(const rig *on, size_t count) {
    while (count--) team_barrier(on->workers);
}

static void laps(const rig *on, size_t count) {
    while (count--) {
        if (team_leads(on->workers)) team_send(on->workers, TO_NEXT, on->t, 1);
        team_receive(on->workers, TO_NEXT, on->t, 1);
        if (!team_leads(on->workers)) team_send(on->workers, TO_NEXT, on->t, 1);
    }
    gather(on, 1);
}

/* Each message is received several rows after it was sent, so only the work of passing it shows. */
static void stream(const rig *on, size_t lag) {
    for (size_t i = 0; i < MESSAGES + lag; i++) {
        if (i < MESSAGES) {
            team_send(on->workers, TO_NEXT, on->t, BATCH);
            one_product(on, LONG_ROW);
        }
        if (i >= lag) team_receive(on->workers, TO_NEXT, on->t, BATCH);
    }
    gather(on, 1);
}

/* A BSP superstep that is an h-relation and nothing else. */
static void superstep(const rig *on, size_t h) {
    team_send(on->workers, TO_NEXT, on->t, h);
    team_receive(on->workers, TO_NEXT, on->t, h);
    gather(on, 1);
}

static double at_least_zero(double x) { return x > 0 ? x : 0; }

static void measure(const rig *on, machine_parameters *found) {
    double long_row = ns_each(on, two_products, LONG_ROW);
    double short_row = ns_each(on, two_products, SHORT_ROW);
    double single_row = ns_each(on, one_product, LONG_ROW);
    found->row_ns = at_least_zero(short_row - (long_row - short_row) * SHORT_ROW / (LONG_ROW - SHORT_ROW));
    found->row_ns = found->row_ns < long_row / 8 ? found->row_ns : long_row / 8; /* a pause in the short trial */
    found->ctu_ns = (long_row - found->row_ns) / (2 * LONG_ROW);
    found->single_ctu_ns = at_least_zero(single_row - found->row_ns) / LONG_ROW;
    found->add_ns = ns_each(on, addition, LONG_ROW) / LONG_ROW;
    if (on->workers->size == 1) return;

    found->barrier_ns = ns_each(on, barriers, 1);
    found->gather_ns = ns_each(on, gather, 1);
    found->ttu_ns = at_least_zero(ns_each(on, laps, MESSAGES) - found->gather_ns) / MESSAGES / on->workers->size;
    found->message_ns = at_least_zero((ns_each(on, stream, 4) - found->gather_ns) / MESSAGES - single_row);
    found->l_ns = ns_each(on, superstep, 1);
    found->g_ns = at_least_zero(ns_each(on, superstep, LONG_MESSAGE) - found->l_ns) / (LONG_MESSAGE - 1);
}

/* For the calibration loop, the whole probe is one sample. */
typedef struct {
    const session *run;
    watch *guards; /* by thread */
    machine_parameters found, kept;
    sample taken;
    uint32_t *best_ns;
    struct board_memory *shared; /* for --pairs, like the next */
    uint32_t *pairs_ns;          /* a row for each worker */
    uint64_t attempts, wait_budget_ns, waited_ns, began_ns;
    bool has_failed;
} probe;

static void open_guards(team *workers, void *argument) {
    probe *self = argument;
    const options *chosen = &self->run->chosen;
    uint64_t wait_budget_ns =
        watch_open(&self->guards[workers->thread], workers, chosen->watched, (uint64_t)(chosen->wait_budget * 1e9));
    if (!workers->thread) self->wait_budget_ns = wait_budget_ns;
}

static void measure_on_team(team *workers, void *argument) {
    probe *self = argument;
    watch *guard = &self->guards[workers->thread];
    pool memory = {0};
    rig on = {workers, kernel_select(self->run->chosen.ceiling), pool_words(&memory, LONG_MESSAGE),
              pool_words(&memory, LONG_ROW + 1), pool_words(&memory, (size_t)workers->size)};
    machine_parameters found = {.kernel = isa_names[on.rows->set]};
    bool ready =
        team_agree(workers, !memory.failed) && team_reserve(workers, (traffic){.channel = LONG_MESSAGE, .gather = 1});
    watch_wait(guard, workers, workers->size, self->attempts ? self->wait_budget_ns - self->waited_ns : 0);
    watch_begin(guard);
    if (ready) {
        memset(on.x, 0xa5, (LONG_ROW + 1) * sizeof(word));
        measure(&on, &found);
    }
    pool_free(&memory);
    if (workers->thread) return;
    self->found = found;
    self->has_failed = !ready;
}

static void judge(team *workers, void *argument) {
    probe *self = argument;
    watch *guard = &self->guards[workers->thread];
    watch_end(guard);
    uint64_t disturbance = watch_judge(guard, workers);
    bool is_kept = !self->attempts || disturbance < self->taken.disturbance;
    uint64_t took_ns = team_allreduce_max(workers, clock_ns() - self->began_ns);
    uint32_t quickest = watch_quickest(guard);
    pool memory = {0};
    size_t size = (size_t)workers->size;
    sighting *seen = workers->thread || !is_kept ? pool_bytes(&memory, size * sizeof *seen) : self->taken.seen;
    uint32_t *best_ns = workers->thread ? pool_bytes(&memory, size * sizeof *best_ns) : self->best_ns;
    bool has_all = team_agree(workers, !memory.failed) &&
                   team_gather_bytes(workers, seen, &guard->seen, sizeof *seen) &&
                   team_gather_bytes(workers, best_ns, &quickest, sizeof quickest);
    pool_free(&memory);
    if (workers->thread) return;
    self->has_failed |= !has_all;
    self->attempts++;
    self->waited_ns += disturbance < DISTURBANCE_ALLOWED ? 0 : took_ns;
    if (is_kept) self->kept = self->found;
    if (is_kept) self->taken.disturbance = disturbance;
}

static void read_pairs(team *workers, void *argument) {
    const probe *self = argument;
    board own = board_join(self->shared, workers);
    board_pair_latencies(&own, workers, self->pairs_ns + (size_t)workers->rank * (size_t)workers->size);
}

static void add_pairs(json *out, const uint32_t *ns, size_t workers) {
    json_open(out, "pairs_ns", '[');
    for (size_t worker = 0; worker + 1 < workers; worker++) {
        json_open(out, NULL, '[');
        for (size_t later = worker + 1; later < workers; later++) json_count(out, NULL, ns[worker * workers + later]);
        json_close(out, ']');
    }
    json_close(out, ']');
}

static bool print_parameters(const probe *self, const worker_place *places, int workers) {
    const machine_parameters *found = &self->kept;
    json out;
    if (!json_begin(&out)) return false;
    json_count(&out, "schema", RECORD_SCHEMA);
    json_count(&out, "word_bits", WORD_BITS);
    json_text(&out, "kernel", found->kernel);
    record_workers(&out, places, workers);
#define ADD(name) json_real(&out, #name, found->name)
    ADD(ctu_ns);
    ADD(single_ctu_ns);
    ADD(row_ns);
    ADD(add_ns);
    ADD(ttu_ns);
    ADD(message_ns);
    ADD(barrier_ns);
    ADD(gather_ns);
    ADD(g_ns);
    ADD(l_ns);
    ADD(runtime_barrier_ns);
    ADD(region_ns);
    if (self->shared) add_pairs(&out, self->pairs_ns, (size_t)workers);
    if (self->run->chosen.watched)
        record_calm(&out, (calm_record){&self->taken, 1, (size_t)workers, self->best_ns, self->attempts,
                                        self->wait_budget_ns, self->waited_ns});
    return json_finish(&out);
}

static void report(team *workers, void *argument) {
    probe *self = argument;
    pool memory = {0};
    const worker_place *places = place_gather(workers, &memory);
    bool has_printed =
        team_agree(workers, places && (!team_leads(workers) || print_parameters(self, places, workers->size)));
    if (!workers->thread) self->has_failed = !has_printed;
    pool_free(&memory);
}

static status probe_and_report(probe *self) {
    const session *run = self->run;
    bool works = session_enter(run, open_guards, self);
    while (works && (!self->attempts ||
                     (self->taken.disturbance >= DISTURBANCE_ALLOWED && self->waited_ns < self->wait_budget_ns))) {
        self->began_ns = clock_ns();
        works = session_enter(run, measure_on_team, self);
        if (run->program->time_runtime)
            run->program->time_runtime(run->count.workers, &self->found.runtime_barrier_ns, &self->found.region_ns);
        works = works && session_enter(run, judge, self) && !self->has_failed;
    }
    if (!works || (self->shared && !session_enter(run, read_pairs, self))) return out_of_memory(run->program);
    return session_enter(run, report, self) && !self->has_failed ? STATUS_OK : cannot_print(run->program);
}

status run_parameters(const session *run) {
    pool memory = {0};
    size_t workers = (size_t)run->count.workers;
    probe self = {.run = run,
                  .guards = pool_bytes(&memory, (size_t)session_threads(run) * sizeof(watch)),
                  .taken.seen = pool_bytes(&memory, workers * sizeof(sighting)),
                  .best_ns = pool_bytes(&memory, workers * sizeof(uint32_t))};
    if (run->chosen.pairs) {
        self.shared = board_make(run->program, run->count.workers, &memory);
        self.pairs_ns = pool_bytes(&memory, workers * workers * sizeof(uint32_t));
    }
    status outcome = session_agree(run, !memory.failed) ? probe_and_report(&self) : out_of_memory(run->program);
    pool_free(&memory);
    return outcome;
}
