/* Sets a point up on the workers that run it, and takes it down again. */
#include "cli/bench/point.h"

static bool open_part(const session *run, const options *chosen, part *own, team *workers) {
    own->workers = workers;
    own->solo = team_solo();
    /* A simulated product is warm and needs no repeating, and a chain's messages would fill the memory. */
    own->is_simulated = workers->transport && workers->transport->simulate && chosen->op == OP_MUL && !chosen->delay_ns;
    recipe how = session_recipe(run, chosen, workers, &own->solo);
    delay_start(&own->extra, workers, chosen->delay_ns);
    bool is_open = workload_open(&own->job, chosen, &how, workers, &own->memory);
    own->accounts = pool_bytes(&own->memory, chosen->profile ? (size_t)how.threads * sizeof(profile) : 0);
    return team_agree(workers, is_open && !own->memory.failed);
}

typedef struct {
    const session *run;
    point *opened;
    bool is_open;
} opening;

static void open_on_team(team *workers, void *argument) {
    opening *self = argument;
    point *opened = self->opened;
    part *own = &opened->parts[workers->thread];
    team *copy = session_team(self->run, opened->chosen, workers, &own->memory);
    if (!copy) {
        if (!workers->thread && opened->chosen->transport == BY_WINDOW) opened->status = POINT_FAILED;
        return;
    }
    bool is_open = open_part(self->run, opened->chosen, own, copy);
    unsigned char *means = pool_bytes(&own->memory, (size_t)workers->size);
    is_open = team_agree(workers, is_open && means) &&
              team_gather_bytes(workers, means, &(unsigned char){(unsigned char)copy->means}, 1);
    if (workers->thread) return;
    opened->means = means;
    self->is_open = is_open;
}

static bool make_room_for_samples(point *self, pool *memory) {
    size_t count = (size_t)self->chosen->samples + 1;
    size_t cores = (size_t)self->cores;
    size_t profiled = accounts_kept(self) ? accounts_kept(self) * (size_t)self->parts->workers->size : 0;
    self->samples = pool_bytes(memory, count * sizeof(sample));
    self->best_ns = pool_bytes(memory, cores * sizeof *self->best_ns);
    sighting *seen = pool_bytes(memory, count * cores * sizeof *seen);
    profile *accounts = pool_bytes(memory, count * profiled * sizeof *accounts);
    for (size_t i = 0; i < count && !memory->failed; i++)
        self->samples[i] = (sample){.seen = seen + i * cores, .accounts = accounts + i * profiled};
    return !memory->failed;
}

bool point_open(launch *within, point *self) {
    const session *run = within->run;
    self->parts = pool_bytes(&within->memory, (size_t)session_threads(run) * sizeof(part));
    if (!session_agree(run, self->parts != NULL) || !self->parts) return false;
    bool leads = !run->program->silent;
    bool is_open = true;
    if (is_probe(self->chosen)) {
        self->cores = run->count.workers;
        self->forks = run->program->time_runtime != NULL;
    } else if (needs_every_worker(self->chosen)) {
        opening on_team = {.run = run, .opened = self};
        is_open = session_enter(run, open_on_team, &on_team) && on_team.is_open;
        if (self->status == POINT_FAILED) return true;
        self->cores = run->count.workers;
    } else if (leads) {
        is_open = open_part(run, self->chosen, self->parts, &self->parts->solo);
        self->cores = self->parts->job.report.workers_used;
        self->forks = self->chosen->engine->style == FORKING && (self->cores > 1 || run->count.workers == 1);
    }
    bool needs_no_trials = self->chosen->min_time == 0 || self->parts->is_simulated;
    self->length = (sample_length){.iterations = 1, .is_settled = needs_no_trials};
    return session_agree(run, is_open && (!leads || make_room_for_samples(self, &within->memory)));
}

static void close_work(team *workers, void *argument) {
    part *own = &((point *)argument)->parts[workers->thread];
    workload_close(&own->job);
    if (own->workers) delay_stop(&own->extra, own->workers);
}

void point_close(const launch *within, point *self) {
    if (!self->parts) return;
    session_enter(within->run, close_work, self);
    for (int thread = 0; thread < session_threads(within->run); thread++) team_release(self->parts[thread].workers);
    for (int thread = 0; thread < session_threads(within->run); thread++) pool_free(&self->parts[thread].memory);
}
