/* Sets a point up on the workers that run it, and takes it down again. There are three kinds of point:
 *  - the machine's parameters, which need no set-up;
 *  - one that every worker runs, such as pSHS. Each worker gets a part, and they talk through a team of their own;
 *  - one that the leader runs, such as the baseline. It has one part, though its engine may fork threads. */
#include "cli/bench/point.h"

#include "cli/gather.h"

static void open_part(const session *run, const options *chosen, part *mine, team *workers) {
    mine->workers = workers;
    mine->solo = team_solo();
    /* A simulated product is warm and needs no repeating, and a chain's messages would fill the memory. */
    bool has_simulator = workers->transport && workers->transport->simulate;
    mine->is_simulated = has_simulator && chosen->op == OP_MUL && !chosen->delay_ns;
    recipe how = session_recipe(run, chosen, workers, &mine->solo);
    delay_start(&mine->extra, workers, chosen->delay_ns);
    workload_open(&mine->job, chosen, &how, workers, &mine->memory);
    if (chosen->profile) mine->accounts = pool_bytes(&mine->memory, (size_t)how.threads * sizeof(profile));
}

typedef struct {
    const session *run;
    point *opened;
} opening;

/* Every worker runs this. A process's threads share the point, so only the first writes to it. */
static void open_on_team(team *workers, void *argument) {
    const opening *asked = argument;
    point *opened = asked->opened;
    part *mine = &opened->parts[workers->thread];
    bool is_first_thread = workers->thread == 0;

    team *of_point = session_team(asked->run, opened->chosen, workers, &mine->memory);
    if (!of_point) {
        if (is_first_thread) opened->status = POINT_FAILED;
        return;
    }
    open_part(asked->run, opened->chosen, mine, of_point);
    unsigned char my_means = (unsigned char)of_point->means;
    const unsigned char *means = gather_records(workers, &my_means, sizeof my_means, &mine->memory);
    if (is_first_thread) opened->means = means;
}

static void open_on_leader(const session *run, point *self) {
    part *mine = &self->parts[0];
    open_part(run, self->chosen, mine, &mine->solo);
    self->cores = mine->job.report.workers_used;
    /* A forking engine that has taken one of several threads is timed like the baseline, while the others sleep. */
    bool leaves_team_idle = self->cores == 1 && run->count.workers > 1;
    self->forks = self->chosen->engine->style == FORKING && !leaves_team_idle;
}

/* There is room for the samples that are kept, and for the newest, which may replace one of them. */
static void make_room_for_samples(point *self, pool *memory) {
    size_t count = (size_t)self->chosen->samples + 1;
    size_t cores = (size_t)self->cores;
    size_t accounts = self->chosen->profile ? accounts_kept(self) * (size_t)self->parts->workers->size : 0;
    self->best_ns = pool_bytes(memory, cores * sizeof *self->best_ns);
    self->samples = pool_bytes(memory, count * sizeof(sample));
    for (size_t i = 0; i < count; i++) {
        self->samples[i].seen = pool_bytes(memory, cores * sizeof(core_reading));
        self->samples[i].accounts = pool_bytes(memory, accounts * sizeof(profile));
    }
}

void point_open(launch *within, point *self) {
    const session *run = within->run;
    bool has_leader = !run->program->silent;
    self->parts = pool_bytes(&within->memory, (size_t)session_threads(run) * sizeof(part));
    self->cores = run->count.workers;
    if (is_probe(self->chosen))
        self->forks = run->program->time_runtime != NULL;
    else if (needs_every_worker(self->chosen))
        session_enter(run, open_on_team, &(opening){run, self});
    else if (has_leader)
        open_on_leader(run, self);

    bool needs_no_trials = self->chosen->min_time == 0 || self->parts->is_simulated;
    self->length = (sample_length){.iterations = 1, .is_settled = needs_no_trials};
    if (has_leader && self->status == POINT_OK) make_room_for_samples(self, &within->memory);
}

static void close_work(team *workers, void *argument) {
    part *mine = &((point *)argument)->parts[workers->thread];
    workload_close(&mine->job);
    if (mine->workers) delay_stop(&mine->extra, mine->workers);
}

/* One part's memory may hold what the others' teams share, so all teams are released before any is freed. */
void point_close(const launch *within, point *self) {
    int threads = session_threads(within->run);
    session_enter(within->run, close_work, self);
    for (int thread = 0; thread < threads; thread++) team_release(self->parts[thread].workers);
    for (int thread = 0; thread < threads; thread++) pool_free(&self->parts[thread].memory);
}
