#include "cli/machine/placement.h"

#include <sched.h>

#include "cli/gather.h"

void place_observe(worker_place *place) {
    *place = (worker_place){.peak_memory_kb = system_peak_memory_kb()};
    system_host_name(place->host);
    system_affinity(&place->cpus);
}

static cpu_mask mask_of(const options *chosen, size_t first, size_t count) {
    cpu_mask mask = {0};
    for (size_t i = first; i < first + count; i++) mask_add(&mask, chosen->cpus[i % chosen->cpu_count]);
    return mask;
}

void place_process(const program *self, const options *chosen) {
    int local_rank = self->start_processes ? system_local_rank() : 0;
    if (!chosen->cpu_count || local_rank < 0) return;
    size_t threads = self->start_processes ? (size_t)threads_in_rank(chosen) : (size_t)chosen->threads;
    cpu_mask mask = mask_of(chosen, (size_t)local_rank * threads, threads ? threads : chosen->cpu_count);
    system_bind_all(&mask);
}

bool place_holds_process(const options *chosen) {
    if (!chosen->cpu_count) return true;
    cpu_mask allowed = mask_of(chosen, 0, chosen->cpu_count);
    cpu_mask used;
    system_affinity_of_all(&used);
    for (size_t i = 0; i < COUNT_OF(used.bits); i++)
        if (used.bits[i] & ~allowed.bits[i]) return false;
    return true;
}

worker_place *place_gather(team *workers, pool *memory) {
    worker_place mine;
    place_observe(&mine);
    return gather_records(workers, &mine, sizeof mine, memory);
}

/* Lists one CPU of each core that the mask touches, in hwloc's order. Returns how many. */
static int one_cpu_a_core(const topology *here, const cpu_mask *mask, int *cpus) {
    int count = 0;
    int last_core = -1;
    for (const cpu_info *cpu = here->cpus; cpu < here->cpus + here->count; cpu++) {
        if (cpu->core == last_core || !mask_has(mask, cpu->number)) continue;
        last_core = cpu->core;
        cpus[count++] = cpu->number;
    }
    return count;
}

int usable_core_count(const topology *here, const cpu_mask *within) {
    cpu_mask affinity;
    system_affinity(&affinity);
    int cpus[MAX_CPUS];
    int count = one_cpu_a_core(here, within ? within : &affinity, cpus);
    double quota = system_cpu_quota("");
    if (quota > 0 && quota < count) count = (int)quota;
    return count ? count : 1;
}

static bool same_host(const worker_place *a, const worker_place *b) { return !strcmp(a->host, b->host); }

static bool same_cpus(const worker_place *a, const worker_place *b) {
    return same_host(a, b) && !memcmp(&a->cpus, &b->cpus, sizeof a->cpus);
}

/* Some of the workers, of which `me` is one. */
typedef struct {
    int count, my_index, first;
} neighbourhood;

static neighbourhood neighbours_of(int me, const team *workers, const worker_place *places,
                                   bool are_neighbours(const worker_place *, const worker_place *)) {
    neighbourhood local = {.count = 1, .first = me};
    for (int t = workers->size - 1; t >= 0; t--) {
        if (t == me || !are_neighbours(&places[t], &places[me])) continue;
        local.count++;
        local.my_index += t < me;
        if (t < me) local.first = t;
    }
    return local;
}

enum { STAY_ON_CPU = -1, TOO_FEW_CORES = -2 };

/* Returns a worker's CPU, or one of the above. Workers that may use the same CPUs divide those cores among them. One
 * that is alone on its CPUs stays where the scheduler put it, or separate runs would all pile onto the first core. */
static int default_cpu(int me, const topology *here, const team *workers, const worker_place *places) {
    int cpus[MAX_CPUS] = {0};
    neighbourhood sharing = neighbours_of(me, workers, places, same_cpus);
    if (one_cpu_a_core(here, &places[me].cpus, cpus) < sharing.count) return TOO_FEW_CORES;
    return sharing.count == 1 ? STAY_ON_CPU : cpus[sharing.my_index];
}

/* Each host's first worker chooses for all on that host. */
static status bind_by_default(const program *self, topology *here, team *workers, const worker_place *places,
                              pool *memory) {
    neighbourhood host = neighbours_of(workers->rank, workers, places, same_host);
    bool chooses = host.my_index == 0;
    if (!team_agree(workers, !chooses || here->count || topology_load(here)))
        return team_leads(workers) ? no_topology(self) : STATUS_FAILED;

    size_t most = (size_t)team_allreduce_max(workers, (uint64_t)host.count);
    int *choices = pool_bytes(memory, most * sizeof *choices);
    if (chooses)
        for (int t = 0, filled = 0; t < workers->size; t++)
            if (same_host(&places[t], &places[host.first])) choices[filled++] = default_cpu(t, here, workers, places);
    const int *all = gather_records(workers, choices, most * sizeof *choices, memory);

    int cpu = all[(size_t)host.first * most + (size_t)host.my_index];
    if (cpu == STAY_ON_CPU) cpu = sched_getcpu();
    if (cpu >= 0) system_bind(cpu);
    if (!team_agree(workers, cpu != TOO_FEW_CORES) && team_leads(workers))
        complain(self, STATUS_OK,
                 "warning: workers share cores, so the time is too long. If a launcher binds the ranks, give each "
                 "more cores, as by --bind-to none or --cpus-per-task");
    return STATUS_OK;
}

status place_workers(const program *self, const options *chosen, team *workers, topology *here) {
    pool memory = {0};
    const worker_place *places = place_gather(workers, &memory);
    status outcome = STATUS_OK;
    if (chosen->cpu_count) {
        size_t index = (size_t)neighbours_of(workers->rank, workers, places, same_host).my_index;
        if (!team_agree(workers, system_bind(chosen->cpus[index % chosen->cpu_count]))) outcome = STATUS_BAD_INPUT;
        if (outcome && team_leads(workers))
            complain(self, outcome, "--cpus names a CPU that is missing, or that this job may not use");
    } else if (!chosen->unbound && !self->user_binds) {
        outcome = bind_by_default(self, here, workers, places, &memory);
    }
    pool_free(&memory);
    return outcome;
}
