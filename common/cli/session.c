/* A command places its workers, and then runs on all of them or on the leader alone. */
#include "cli/session.h"

#include <stdlib.h>

#include "team/delay.h"

/* Makes the leader's status every process's. */
static void settle(session *run, team *workers, status outcome) {
    team_broadcast(workers, &outcome, sizeof outcome);
    if (!workers->thread) run->outcome = outcome;
}

typedef struct {
    const session *run;
    team_body *body;
    void *argument;
} entry;

static void begin_entry(team *workers, void *argument) {
    const entry *asked = argument;
    workers->waits_in_runtime = asked->run->chosen.blocking;
    asked->body(workers, asked->argument);
}

void session_enter(const session *run, team_body *body, void *argument) {
    need_memory(run->program->enter(run->count.workers, begin_entry, &(entry){run, body, argument}));
}

team *session_team(const session *run, const options *chosen, team *workers, pool *memory) {
    bool has_window = chosen->transport == BY_WINDOW && workers->size > 1;
    return has_window ? run->program->window_team(workers, memory) : team_duplicate(workers, memory);
}

recipe session_recipe(const session *run, const options *chosen, team *workers, team *solo) {
#ifndef NDEBUG
    if (getenv("MONTBENCH_JITTER")) workers->jitter = chosen->seed + (uint64_t)workers->rank + 1;
#endif
    bool alone = workers_go_alone(chosen);
    return (recipe){.engine = chosen->engine,
                    .exp = chosen->exp,
                    .ceiling = chosen->ceiling,
                    .block = (size_t)chosen->block,
                    .batch = (size_t)chosen->batch,
                    .parameters = &chosen->parameters,
                    .team = alone ? solo : workers,
                    .threads = alone || chosen->is_solo ? 1 : run->count.workers,
                    .method = chosen->method,
                    .cores = run->count.cores};
}

static void place_stage(team *workers, void *argument) {
    session *run = argument;
    bool binds = is_measurement(&run->chosen) || run->chosen.cpu_count;
    settle(run, workers, binds ? place_workers(run->program, &run->chosen, workers, &run->here) : STATUS_OK);
    if (!workers->thread) run->count.workers = workers->size;
}

static status run_command(const session *run, const recipe *how, team *workers) {
    const options *chosen = &run->chosen;
    if (chosen->command == COMMAND_EVAL) return run_eval(run->program, chosen, how);
#ifdef HAVE_CRYPTO
    if (chosen->command == COMMAND_KEYGEN) return run_rsa_keygen(run->program, chosen, how, workers);
    return run_rsa_transform(run->program, chosen, how, workers);
#else
    if (!team_leads(workers)) return STATUS_BAD_INPUT;
    return complain(run->program, STATUS_BAD_INPUT, "rsa needs libcrypto for its key files, and this build has none");
#endif
}

static status work_on(const session *run, team *workers) {
    team solo = team_solo();
    recipe how = session_recipe(run, &run->chosen, workers, &solo);
    delay extra;
    delay_start(&extra, workers, run->chosen.delay_ns);
    status outcome = run_command(run, &how, workers);
    delay_stop(&extra, workers);
    return outcome;
}

static void work_stage(team *workers, void *argument) {
    session *run = argument;
    pool memory = {0};
    team *of_command = session_team(run, &run->chosen, workers, &memory);
    status outcome = of_command ? work_on(run, of_command) : STATUS_FAILED;
    if (team_leads(workers)) {
        if (!of_command) complain(run->program, outcome, "%s", run->program->window_problem());
        run->outcome = outcome;
    }
    team_barrier(workers);
    team_release(of_command);
    pool_free(&memory);
}

static void settle_stage(team *workers, void *argument) {
    session *run = argument;
    settle(run, workers, team_leads(workers) ? run->outcome : STATUS_OK);
}

static void machine_stage(team *workers, void *argument) {
    session *run = argument;
    settle(run, workers, run_machine(run->program, &run->chosen, workers));
}

static status enter(session *run, team_body *stage) {
    session_enter(run, stage, run);
    return run->outcome;
}

status session_run(session *run) {
    if (run->chosen.command == COMMAND_MACHINE) return enter(run, machine_stage);
    status outcome = enter(run, place_stage);
    if (outcome) return outcome;
    if (is_measurement(&run->chosen)) return run_bench(run);

    team solo = team_solo();
    if (needs_every_worker(&run->chosen))
        run->outcome = enter(run, work_stage);
    else if (!run->program->silent)
        work_stage(&solo, run);
    return enter(run, settle_stage);
}
