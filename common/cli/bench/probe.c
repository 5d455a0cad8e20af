/* The parameters command: what the cost model needs to know of a machine. Every worker measures at once,
 * and the slowest counts, as it does in a product. docs/formats.md defines each. */
#include "cli/bench/point.h"

enum {
    LONG_ROW = 256,
    SHORT_ROW = 16,
    MESSAGES = 32, /* in a round, so that the gather that ends it weighs little */
    BATCH = 8,
    LONG_MESSAGE = 1024,
    TRIAL_NS = 1500000,
};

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

static void measure(const rig *on, double *ns) {
    double long_row = ns_each(on, two_products, LONG_ROW);
    double short_row = ns_each(on, two_products, SHORT_ROW);
    double single_row = ns_each(on, one_product, LONG_ROW);
    ns[ROW_NS] = at_least_zero(short_row - (long_row - short_row) * SHORT_ROW / (LONG_ROW - SHORT_ROW));
    ns[ROW_NS] = ns[ROW_NS] < long_row / 8 ? ns[ROW_NS] : long_row / 8; /* a pause in the short trial */
    ns[CTU_NS] = (long_row - ns[ROW_NS]) / (2 * LONG_ROW);
    ns[SINGLE_CTU_NS] = at_least_zero(single_row - ns[ROW_NS]) / LONG_ROW;
    ns[ADD_NS] = ns_each(on, addition, LONG_ROW) / LONG_ROW;
    if (on->workers->size == 1) return;

    ns[BARRIER_NS] = ns_each(on, barriers, 1);
    ns[GATHER_NS] = ns_each(on, gather, 1);
    ns[TTU_NS] = at_least_zero(ns_each(on, laps, MESSAGES) - ns[GATHER_NS]) / MESSAGES / on->workers->size;
    ns[MESSAGE_NS] = at_least_zero((ns_each(on, stream, 4) - ns[GATHER_NS]) / MESSAGES - single_row);
    ns[L_NS] = ns_each(on, superstep, 1);
    ns[G_NS] = at_least_zero(ns_each(on, superstep, LONG_MESSAGE) - ns[L_NS]) / (LONG_MESSAGE - 1);
}

void probe_team(team *workers, isa ceiling, double *parameters_ns) {
    pool memory = {0};
    rig on = {workers, kernel_select(ceiling), pool_words(&memory, LONG_MESSAGE), pool_words(&memory, LONG_ROW + 1),
              pool_words(&memory, (size_t)workers->size)};
    memset(on.x, 0xa5, (LONG_ROW + 1) * sizeof(word));
    need_memory(team_reserve(workers, (traffic){.channel = LONG_MESSAGE, .gather = 1}));
    measure(&on, parameters_ns);
    pool_free(&memory);
}

static void read_pairs(team *workers, void *argument) {
    const launch *within = argument;
    uint32_t *my_row = within->points->pairs_ns + (size_t)workers->rank * (size_t)workers->size;
    pair_latencies(&within->lines[workers->thread], workers, my_row);
}

void probe_pairs(launch *within) {
    size_t workers = (size_t)within->run->count.workers;
    within->points->pairs_ns = pool_bytes(&within->memory, workers * workers * sizeof(uint32_t));
    session_enter(within->run, read_pairs, within);
}
