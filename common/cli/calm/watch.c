#include "cli/calm/watch.h"

#include "cli/calm/hint.h"

/* The harness judges stored samples by the same three limits, in store/calm.py. */
static const float SLOWEST_READING = 0.10F; /* above the best known */
static const float MOST_UNREST = 0.15F;
static const float MOST_LOST = 0.03F;

enum {
    WINDOW_READINGS = 8,        /* so many in a row must be calm */
    LEARNING_NS = 50000000,     /* of readings, when nobody has told us the best */
    RECOVERY_NS = 2000000,      /* wide vector code lowers some CPUs' clocks for up to this long after it ends */
    FRESH_NS = 50000,           /* the window after one sample serves the next, if it ended no longer ago */
    LAST_CALL_NS = 20000000,    /* of further patience once a sample stands: the spell is used while it lasts */
    GLANCE_PERIOD_NS = 4000000, /* for each host, since hosts do not pause together */
};

/* One worker's part. A worker is the same thread whenever the team is entered, and the caller is one of them. */
static _Thread_local struct {
    witness loop;
    vigil during;
    bool is_watching;
    uint32_t hinted_ns, quickest_ns;
    uint32_t window_ns; /* the slowest reading of the last window */
    uint64_t window_ended;
    sighting latest, *kept;
    pool memory;
    uint64_t answer; /* of the last job: the same on every worker */
} post;

static uint64_t min_u64(uint64_t a, uint64_t b) { return a < b ? a : b; }

static uint64_t on_every_core(watch *self, team_body *job) {
    post.answer = 0;
    if (self->workers)
        job(self->workers, self);
    else
        self->enter(self->size, job, self);
    return post.answer;
}

static float best_ns(void) { return (float)min_u64(post.hinted_ns, post.quickest_ns); }
static bool is_quick(uint32_t reading_ns) { return (float)reading_ns <= (1 + SLOWEST_READING) * best_ns(); }

/* The worst that the witness saw, on a scale where a sample stands below ALLOWED. */
enum { ALLOWED = 1000 };
static uint64_t disturbance(sighting seen) {
    float shares[] = {((float)seen.reading_ns / best_ns() - 1) / SLOWEST_READING, seen.during.unrest / MOST_UNREST,
                      seen.during.lost / MOST_LOST};
    float worst = 0;
    for (size_t i = 0; i < COUNT_OF(shares); i++) worst = shares[i] > worst ? shares[i] : worst;
    return (uint64_t)(worst * ALLOWED);
}

static bool stands(sighting seen) { return disturbance(seen) < ALLOWED; }

/* Several readings in a row. Whether all were calm. */
static bool read_window(void) {
    post.window_ns = 0;
    for (int i = 0; i < WINDOW_READINGS && post.is_watching; i++) {
        uint32_t ns = witness_reading(&post.loop);
        if (ns > post.window_ns) post.window_ns = ns;
        if (ns < post.quickest_ns) post.quickest_ns = ns;
    }
    post.window_ended = clock_ns();
    return is_quick(post.window_ns);
}

/* All cores read together, until all are calm or the time is up. */
static bool await_calm(team *workers, uint64_t limit_ns) {
    enum { CALM, SLOW, TIME_IS_UP };
    uint64_t began = clock_ns();
    uint64_t worst =
        team_agree(workers, began - post.window_ended < FRESH_NS && is_quick(post.window_ns)) ? CALM : SLOW;
    while (worst == SLOW)
        worst = team_greatest(workers, read_window() ? CALM : clock_ns() - began < limit_ns ? SLOW : TIME_IS_UP);
    return worst == CALM;
}

static void read_for(team *workers, uint64_t ns) {
    for (uint64_t began = clock_ns(); team_agree(workers, clock_ns() - began < ns);) read_window();
}

static void open_post(team *workers, void *argument) {
    const watch *self = argument;
    witness_start(&post.loop);
    post.kept = pool_bytes(&post.memory, self->slots * sizeof(sighting));
    bool is_wanted = workers->rank < self->cores;
    uint64_t period_ns = self->sends_no_signals ? 0 : GLANCE_PERIOD_NS * (uint64_t)self->hosts;
    post.is_watching = is_wanted && vigil_open(&post.during, &post.loop, period_ns);
    hint given = hint_share(workers);
    post.hinted_ns = given.best_ns;
    post.quickest_ns = UINT32_MAX;
    if (!team_agree(workers, !is_wanted || given.best_ns != UINT32_MAX)) read_for(workers, LEARNING_NS);
    post.window_ended = 0;
    uint64_t patience = min_u64(given.patience_ns, self->patience_ns);
    post.answer = team_agree(workers, post.kept && post.is_watching == is_wanted) ? patience + 1 : 0;
}

bool watch_open(watch *self) {
    if (!self->is_on) return true;
    uint64_t answer = on_every_core(self, open_post);
    self->give_up_at_ns = self->patience_ns = answer - 1;
    return answer;
}

static uint64_t patience_left(const watch *self) {
    return self->attempts && self->spent_ns < self->give_up_at_ns ? self->give_up_at_ns - self->spent_ns : 0;
}

/* An empty slot, or else the first whose sample does not stand by the best reading that is known now. */
static size_t slot_to_fill(const watch *self, team *workers) {
    if (self->filled < self->slots) return self->filled;
    size_t slot = 0;
    while (slot < self->slots && stands(post.kept[slot])) slot++;
    return self->slots - (size_t)team_greatest(workers, self->slots - slot);
}

/* Answers with one more than the slot, or 0 for no sample. */
static void before_sample(team *workers, void *argument) {
    const watch *self = argument;
    size_t slot = slot_to_fill(self, workers);
    bool is_empty = self->filled < self->slots;
    post.answer = 0;
    if (slot == self->slots || !team_agree(workers, is_empty || patience_left(self))) return;
    if (!await_calm(workers, patience_left(self)) && !is_empty) return;
    post.latest = (sighting){.reading_ns = post.window_ns};
    if (post.is_watching) vigil_begin(&post.during);
    post.answer = slot + 1;
}

bool watch_next(watch *self, size_t *slot) {
    *slot = self->filled;
    if (!self->is_on) return self->filled < self->slots;
    uint64_t began = clock_ns();
    uint64_t answer = on_every_core(self, before_sample);
    self->sample_began = clock_ns();
    self->spent_ns += self->sample_began - began;
    *slot = self->slot = (size_t)answer - 1;
    return answer;
}

/* A sample that does not stand is kept for now if its slot holds none, or a more disturbed one. */
enum { SET_ASIDE, KEPT_FOR_NOW, STANDS };

static void after_sample(team *workers, void *argument) {
    const watch *self = argument;
    if (post.is_watching) post.latest.during = vigil_end(&post.during);
    /* The sample itself may have slowed the first window, so one that would cost it its place gets a second try. */
    if (!team_agree(workers, read_window()) && team_agree(workers, stands(post.latest))) {
        read_for(workers, RECOVERY_NS);
        read_window();
    }
    if (post.window_ns > post.latest.reading_ns) post.latest.reading_ns = post.window_ns;
    uint64_t now = team_greatest(workers, disturbance(post.latest));
    bool is_kept = self->filled < self->slots || now < team_greatest(workers, disturbance(post.kept[self->slot]));
    if (is_kept) post.kept[self->slot] = post.latest;
    post.answer = !is_kept ? SET_ASIDE : now < ALLOWED ? STANDS : KEPT_FOR_NOW;
}

bool watch_judge(watch *self) {
    uint64_t fate = self->is_on ? on_every_core(self, after_sample) : STANDS;
    if (fate != STANDS) self->spent_ns += clock_ns() - self->sample_began;
    if (fate == STANDS) self->give_up_at_ns = min_u64(self->patience_ns, self->spent_ns + LAST_CALL_NS);
    self->attempts++;
    self->filled += self->filled < self->slots;
    return fate != SET_ASIDE;
}

static void abandon_sample(team *workers, void *argument) {
    (void)workers, (void)argument;
    if (post.is_watching) vigil_end(&post.during);
}

void watch_restart(watch *self) {
    if (self->is_on) on_every_core(self, abandon_sample);
    self->filled = self->attempts = 0;
    self->give_up_at_ns = self->patience_ns;
}

typedef struct {
    watch base;
    calm_record *record;
    pool *memory;
} closing;

static void close_post(team *workers, void *argument) {
    const closing *job = argument;
    size_t slots = job->base.slots;
    size_t size = (size_t)workers->size;
    pool *memory = team_leads(workers) ? job->memory : &post.memory;
    calm_record found = {.best_ns = pool_bytes(memory, size * sizeof(uint32_t)),
                         .sightings = pool_bytes(memory, size * slots * sizeof(sighting)),
                         .stands = pool_bytes(memory, slots * sizeof(bool))};
    post.answer = team_agree(workers, post.kept && !memory->failed) &&
                  team_gather_bytes(workers, found.best_ns, &post.quickest_ns, sizeof(uint32_t)) &&
                  team_gather_bytes(workers, found.sightings, post.kept, slots * sizeof(sighting));
    for (size_t slot = 0; post.answer && slot < slots; slot++)
        found.stands[slot] = !team_greatest(workers, !stands(post.kept[slot]));
    if (team_leads(workers)) *job->record = found;
    if (post.is_watching) vigil_close(&post.during);
    pool_free(&post.memory);
}

bool watch_close(watch *self, calm_record *record, pool *memory) {
    if (!self->is_on) return true;
    closing job = {*self, record, memory};
    bool gathered = on_every_core(&job.base, close_post);
    record->cores = (size_t)self->cores;
    record->slots = self->slots;
    record->attempts = self->attempts;
    record->patience_ns = self->patience_ns;
    record->waited_ns = self->spent_ns;
    return gathered;
}
