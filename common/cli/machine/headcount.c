#include "cli/machine/headcount.h"

#include "cli/machine/placement.h"

/* Leaves *workers 0 if nobody has named a number. */
static status workers_asked_for(const program *self, const options *chosen, int *workers) {
    int threads = (int)chosen->threads;
    int fixed = self->processes * threads_in_rank(chosen);
    if (fixed > 1 && threads > 1 && threads != fixed)
        return complain(self, STATUS_BAD_INPUT, "--threads is %d, but the launcher started %d ranks%s", threads,
                        self->processes, fixed > self->processes ? ", each with its --threads-per-rank" : "");
    if (fixed == 1 && threads > 1)
        complain(self, STATUS_OK, "warning: ignoring --threads, since this program runs one worker a process%s",
                 self->start_threads ? ". See --threads-per-rank" : "");

    *workers = fixed ? fixed : threads;
    if (!*workers) *workers = chosen->command == COMMAND_MACHINE ? 1 : self->default_workers;
    if (fixed || *workers <= MAX_WORKERS) return STATUS_OK;
    return complain(self, STATUS_BAD_INPUT, "OMP_NUM_THREADS is %d, and the limit is %d", *workers, MAX_WORKERS);
}

status count_workers(const program *self, const options *chosen, topology *here, headcount *count) {
    status outcome = workers_asked_for(self, chosen, &count->workers);
    if (outcome) return outcome;

    count->cores = (int)chosen->cpu_count;
    if (!count->cores && (!count->workers || ((chosen->engine->choose || chosen->next) && count->workers > 1))) {
        if (!topology_load(here)) return no_topology(self);
        count->cores = usable_core_count(here, self->places);
    }
    if (!count->workers) count->workers = count->cores < MAX_WORKERS ? count->cores : MAX_WORKERS;
    return threads_in_rank(chosen) > 1 ? self->start_threads(self, threads_in_rank(chosen)) : STATUS_OK;
}
