/* A command runs in three stages: place the workers, work, and report. The work stage enters the team
 * once, and only if every worker has a part. Otherwise the leader calls the engine. */
#include "cli/session.h"

#include <stdlib.h>

#include "team/delay.h"

/* Makes the leader's status every process's. */
static void settle(session *run, team *workers, status outcome) {
    team_broadcast(workers, &outcome, sizeof outcome);
    if (!workers->thread) run->outcome = outcome;
}

static void place_stage(team *workers, void *argument) {
    session *run = argument;
    bool binds = is_measurement(&run->chosen) || run->chosen.cpu_count;
    int hosts = 1;
    settle(run, workers, binds ? place_workers(run->program, &run->chosen, workers, &run->here, &hosts) : STATUS_OK);
    if (workers->thread) return;
    run->count.workers = workers->size;
    run->count.hosts = hosts;
}

static watch watch_of(const session *run, size_t slots) {
    return (watch){.is_on = run->chosen.watched,
                   .patience_ns = (uint64_t)(run->chosen.patience * 1e9),
                   .slots = slots,
                   .hosts = run->count.hosts,
                   .sends_no_signals = run->chosen.loaded.theirs != NULL,
                   .size = run->count.workers};
}

static status run_command(const session *run, const recipe *how, team *workers, measurement *taken) {
    const options *chosen = &run->chosen;
    if (chosen->command == COMMAND_EVAL) return run_eval(run->program, chosen, how);
    if (chosen->command == COMMAND_BENCH)
        return run_bench(run->program, chosen, how, workers, watch_of(run, (size_t)chosen->samples), taken);
#ifdef HAVE_CRYPTO
    return (chosen->command == COMMAND_KEYGEN ? run_rsa_keygen : run_rsa_transform)(run->program, chosen, how, workers);
#else
    if (!team_leads(workers)) return STATUS_BAD_INPUT;
    return complain(run->program, STATUS_BAD_INPUT, "rsa needs libcrypto for its key files, and this build has none");
#endif
}

static void work_stage(team *workers, void *argument) {
    session *run = argument;
    const options *chosen = &run->chosen;
#ifndef NDEBUG
    if (getenv("MONTBENCH_JITTER")) workers->jitter = chosen->seed + (uint64_t)workers->rank + 1;
#endif
    team solo = team_solo();
    bool alone = workers_go_alone(chosen);
    recipe how = {.engine = chosen->engine,
                  .exp = chosen->exp,
                  .ceiling = chosen->ceiling,
                  .block = (size_t)chosen->block,
                  .batch = (size_t)chosen->batch,
                  .team = alone ? &solo : workers,
                  .threads = alone ? 1 : run->count.workers,
                  .method = chosen->method,
                  .cores = run->count.cores};
    measurement taken = {0};
    delay extra;
    delay_start(&extra, workers, chosen->delay_ns);
    status outcome = run_command(run, &how, workers, &taken);
    delay_stop(&extra, workers);
    if (team_leads(workers)) {
        run->outcome = outcome;
        run->taken = taken;
    } else {
        pool_free(&taken.memory);
    }
}

static void parameters_stage(team *workers, void *argument) {
    session *run = argument;
    machine_parameters found = {0};
    settle(run, workers, run_parameters(run->program, &run->chosen, workers, &found));
    if (team_leads(workers)) run->parameters = found;
}

static status print_measurement(const session *run, const worker_place *places, int workers) {
    bool printed = run->chosen.command == COMMAND_BENCH
                       ? print_record(&run->chosen, &run->taken, places, workers)
                       : print_parameters(&run->parameters, &run->taken.calm, places, workers);
    return printed ? STATUS_OK : cannot_print(run->program);
}

static void report_stage(team *workers, void *argument) {
    session *run = argument;
    bool leads = team_leads(workers);
    status outcome = leads ? run->outcome : STATUS_OK;
    team_broadcast(workers, &outcome, sizeof outcome);
    bool may_stray = !outcome && run->chosen.loaded.theirs && !workers->thread;
    if (!team_agree(workers, !may_stray || place_holds_process(&run->chosen)))
        outcome = leads ? complain(run->program, STATUS_FAILED,
                                   "a thread of the engine has left the CPUs that it is timed on")
                        : STATUS_FAILED;
    if (is_measurement(&run->chosen) && !outcome) {
        pool memory = {0};
        const worker_place *places = place_gather(workers, &memory);
        if (leads) outcome = places ? print_measurement(run, places, workers->size) : out_of_memory(run->program);
        pool_free(&memory);
    }
    settle(run, workers, outcome);
}

static void machine_stage(team *workers, void *argument) {
    session *run = argument;
    settle(run, workers, run_machine(run->program, &run->chosen, workers));
}

static void begin_stage(team *workers, void *argument) {
    session *run = argument;
    workers->waits_in_runtime = run->chosen.blocking;
    run->stage(workers, run);
}

static status enter(session *run, team_body *stage) {
    run->stage = stage;
    return run->program->enter(run->count.workers, begin_stage, run) ? run->outcome : out_of_memory(run->program);
}

/* For the witness, the whole probe is one sample. */
static status probe_machine(session *run) {
    watch guard = watch_of(run, 1);
    guard.cores = guard.size;
    guard.enter = run->program->enter;
    machine_parameters kept = {0};
    machine_parameters *found = &run->parameters;
    status outcome = watch_open(&guard) ? STATUS_OK : out_of_memory(run->program);
    for (size_t slot = 0; !outcome && watch_next(&guard, &slot);) {
        outcome = enter(run, parameters_stage);
        if (run->program->time_runtime)
            run->program->time_runtime(run->count.workers, &found->runtime_barrier_ns, &found->region_ns);
        if (watch_judge(&guard)) kept = *found;
    }
    *found = kept;
    bool closed = watch_close(&guard, &run->taken.calm, &run->taken.memory);
    return closed || outcome ? outcome : out_of_memory(run->program);
}

status session_run(session *run) {
    if (run->chosen.command == COMMAND_MACHINE) return enter(run, machine_stage);
    status outcome = enter(run, place_stage);
    if (outcome) return outcome;

    team solo = team_solo();
    if (run->chosen.command == COMMAND_PARAMETERS) {
        run->outcome = probe_machine(run);
    } else if (run->chosen.engine->style == SPMD || workers_go_alone(&run->chosen)) {
        run->outcome = enter(run, work_stage);
    } else if (!run->program->silent) {
        work_stage(&solo, run);
    }
    return enter(run, report_stage);
}

void session_free(session *run) { pool_free(&run->taken.memory); }
