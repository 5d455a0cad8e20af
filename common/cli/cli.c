/* A command runs in three stages: place the workers, work, and report. The work stage enters the team
 * once, and only if every worker has a part. Otherwise the leader calls the engine. */
#include "cli/cli.h"

#include <errno.h>
#include <stdlib.h>

#include "build_info.h"
#include "cli/commands/commands.h"
#include "team/delay.h"

/* Threads share this and ranks each have their own, so only the leader writes to it. */
typedef struct {
    const program *program;
    options chosen;
    topology here;
    int workers, cores;
    status outcome;
    measurement taken;
    machine_parameters parameters;
    team_body *stage;
} session;

static bool measures(const options *chosen) {
    return chosen->command == COMMAND_BENCH || chosen->command == COMMAND_PARAMETERS;
}

/* Makes the leader's status every process's. */
static void settle(session *run, team *workers, status outcome) {
    team_broadcast(workers, &outcome, sizeof outcome);
    if (team_leads(workers) || run->program->silent) run->outcome = outcome;
}

static void place_stage(team *workers, void *argument) {
    session *run = argument;
    bool binds = measures(&run->chosen) || run->chosen.cpu_count;
    settle(run, workers, binds ? place_workers(run->program, &run->chosen, workers, &run->here) : STATUS_OK);
    if (team_leads(workers)) run->workers = workers->size;
}

static status run_command(const session *run, const recipe *how, team *workers, measurement *taken) {
    const options *chosen = &run->chosen;
    if (chosen->command == COMMAND_EVAL) return run_eval(run->program, chosen, how);
    if (chosen->command == COMMAND_BENCH) return run_bench(run->program, chosen, how, workers, taken);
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
                  .threads = alone ? 1 : run->workers,
                  .method = chosen->method,
                  .cores = run->cores};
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

static void report_stage(team *workers, void *argument) {
    session *run = argument;
    bool leads = team_leads(workers);
    status outcome = leads ? run->outcome : STATUS_OK;
    team_broadcast(workers, &outcome, sizeof outcome);
    if (measures(&run->chosen) && !outcome) {
        pool memory = {0};
        const worker_place *places = place_gather(workers, &run->here, &memory);
        if (leads && !places)
            outcome = out_of_memory(run->program);
        else if (leads && run->chosen.command == COMMAND_BENCH)
            print_record(&run->chosen, &run->taken, places, workers->size);
        else if (leads)
            print_parameters(&run->parameters, places, workers->size);
        pool_free(&memory);
    }
    settle(run, workers, outcome);
}

static void machine_stage(team *workers, void *argument) {
    session *run = argument;
    settle(run, workers, run_machine(run->program, workers, &run->here));
}

static void begin_stage(team *workers, void *argument) {
    session *run = argument;
    workers->blocks = run->chosen.blocking;
    run->stage(workers, run);
}

static status enter(session *run, team_body *stage) {
    run->stage = stage;
    return run->program->enter(run->workers, begin_stage, run) ? run->outcome : out_of_memory(run->program);
}

static status count_workers(session *run) {
    const program *self = run->program;
    const options *chosen = &run->chosen;
    int asked = (int)chosen->threads;
    if (self->fixed_workers > 1 && asked > 1 && asked != self->fixed_workers)
        return complain(self, STATUS_BAD_INPUT, "--threads is %d, but the launcher started %d ranks", asked,
                        self->fixed_workers);
    if (self->fixed_workers == 1 && asked > 1)
        complain(self, STATUS_OK, "warning: ignoring --threads, since this program runs one worker a process");

    run->workers = self->fixed_workers ? self->fixed_workers : asked;
    if (!run->workers) run->workers = chosen->command == COMMAND_MACHINE ? 1 : self->default_workers;
    if (!self->fixed_workers && run->workers > MAX_WORKERS)
        return complain(self, STATUS_BAD_INPUT, "OMP_NUM_THREADS is %d, and the limit is %d", run->workers,
                        MAX_WORKERS);

    bool counts_cores = !run->workers || (chosen->engine->choose && run->workers > 1);
    bool needs_topology = counts_cores || measures(chosen) || chosen->command == COMMAND_MACHINE || chosen->cpu_count;
    if (needs_topology && !topology_load(&run->here))
        return complain(self, STATUS_FAILED, "cannot read this machine's topology with %s", topology_source());
    int cores = counts_cores ? usable_core_count(&run->here) : 0;
    if (!run->workers) run->workers = cores < MAX_WORKERS ? cores : MAX_WORKERS;
    if (!self->user_binds) run->cores = cores; /* otherwise this thread is bound already, and sees one */
    if (chosen->cpu_count) run->cores = (int)chosen->cpu_count;
    return STATUS_OK;
}

static status run_on_team(session *run) {
    status outcome = count_workers(run);
    if (outcome) return outcome;
    if (run->chosen.command == COMMAND_MACHINE) return enter(run, machine_stage);
    outcome = enter(run, place_stage);
    if (outcome) return outcome;

    team solo = team_solo();
    if (run->chosen.command == COMMAND_PARAMETERS) {
        run->outcome = enter(run, parameters_stage);
        machine_parameters *found = &run->parameters;
        if (run->program->time_runtime)
            run->program->time_runtime(run->workers, &found->runtime_barrier_ns, &found->region_ns);
    } else if (run->chosen.engine->style == SPMD || workers_go_alone(&run->chosen)) {
        run->outcome = enter(run, work_stage);
    } else if (!run->program->silent) {
        work_stage(&solo, run);
    }
    return enter(run, report_stage);
}

static status run_alone(const program *self, const options *chosen) {
    if (chosen->help) {
        print_help(self);
    } else if (chosen->version) {
        printf("%s %s, %d-bit words\n", self->name, BUILD_VERSION, WORD_BITS);
    } else if (chosen->command == COMMAND_LIST) {
        const engine *entry = NULL;
        for (size_t i = 0; (entry = program_engine(self, i)); i++) printf("%-18s %s\n", entry->name, entry->summary);
    } else {
        return print_case(self, chosen);
    }
    return STATUS_OK;
}

status cli_main(const program *self, int argc, char **argv) {
    /* MPI libraries may turn buffering off, and a launcher can interleave the pieces of a line. */
    static char output_buffer[1 << 16];
    if (!self->silent) setvbuf(stdout, output_buffer, _IOFBF, sizeof output_buffer);

    session run = {.program = self};
    const options *chosen = &run.chosen;
    status outcome = options_parse(&run.chosen, self, argc, argv);
    if (outcome) return outcome;
    if (chosen->help || chosen->version || chosen->command == COMMAND_LIST || chosen->print_case)
        outcome = self->silent ? STATUS_OK : run_alone(self, chosen);
    else
        outcome = run_on_team(&run);
    pool_free(&run.taken.memory);
    topology_free(&run.here);

    if (fflush(stdout) || ferror(stdout))
        return complain(self, STATUS_FAILED, "cannot write the output: %s", strerror(errno));
    return outcome;
}
