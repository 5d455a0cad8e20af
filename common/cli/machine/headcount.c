#include "cli/machine/headcount.h"

#include "cli/machine/placement.h"

/* Leaves *workers 0 if neither a flag nor the launcher has named a number. */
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
    if (!*workers && chosen->command == COMMAND_MACHINE) *workers = 1;
    if (*workers || self->default_workers <= MAX_WORKERS) return STATUS_OK;
    return complain(self, STATUS_BAD_INPUT, "OMP_NUM_THREADS is %d, and the limit is %d", self->default_workers,
                    MAX_WORKERS);
}

/* Such as "1 or 2". A long list is cut short. */
static void list_worker_counts(char *text, size_t room, const engine *chosen) {
    enum { MOST_SHOWN = 8 };
    int last = engine_most_workers(chosen, MAX_WORKERS);
    int shown = 0;
    for (int workers = 1; workers <= last && shown <= MOST_SHOWN; workers++) {
        if (!engine_takes_workers(chosen, workers)) continue;
        size_t used = strlen(text);
        const char *separator = workers == last ? " or " : ", ";
        if (shown == MOST_SHOWN)
            snprintf(text + used, room - used, ", ...");
        else
            snprintf(text + used, room - used, "%s%d", shown ? separator : "", workers);
        shown++;
    }
}

static int workers_in_product(const options *point, int workers) {
    return point->engine->style == SPMD && !point->is_solo && !workers_go_alone(point) ? workers : 1;
}

/* Returns the first point whose engine cannot run in a team of that many workers, or NULL. */
static const options *first_refusal(const options *point, int workers) {
    for (; point && point->command != COMMAND_MACHINE; point = point->next)
        if (!engine_takes_workers(point->engine, workers_in_product(point, workers))) return point;
    return NULL;
}

static status check_workers(const program *self, const options *chosen, int workers) {
    const options *point = first_refusal(chosen, workers);
    if (!point) return STATUS_OK;
    char counts[96] = "";
    list_worker_counts(counts, sizeof counts, point->engine);
    return complain(self, STATUS_BAD_INPUT, "%s takes %s workers, not %d", point->engine->name,
                    *counts ? counts : "no count of", workers_in_product(point, workers));
}

/* A default is only a ceiling: the team is the largest that every point's engine takes. */
static int default_workers(const program *self, const options *chosen, int cores) {
    int ceiling = self->default_workers ? self->default_workers : cores;
    if (ceiling > MAX_WORKERS) ceiling = MAX_WORKERS;
    for (int workers = ceiling; workers > 0; workers--)
        if (!first_refusal(chosen, workers)) return workers;
    return ceiling;
}

status count_workers(const program *self, const options *chosen, topology *here, headcount *count) {
    status outcome = workers_asked_for(self, chosen, &count->workers);
    if (outcome) return outcome;

    count->cores = (int)chosen->cpu_count;
    if (!count->cores && (!count->workers || ((chosen->engine->choose || chosen->next) && count->workers > 1))) {
        if (!topology_load(here)) return no_topology(self);
        count->cores = usable_core_count(here, self->places);
    }
    if (!count->workers) count->workers = default_workers(self, chosen, count->cores);
    if (check_workers(self, chosen, count->workers)) return STATUS_BAD_INPUT;
    return threads_in_rank(chosen) > 1 ? self->start_threads(self, threads_in_rank(chosen)) : STATUS_OK;
}
