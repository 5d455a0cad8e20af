#include "cli/machine/placement.h"

#include <sched.h>

void place_observe(worker_place *place, const topology *here) {
    *place = (worker_place){.peak_memory_kb = system_peak_memory_kb()};
    system_host_name(place->host);
    topology_affinity(here, &place->cpus);
}

worker_place *place_gather(team *workers, const topology *here, pool *memory) {
    worker_place own;
    place_observe(&own, here);
    worker_place *all = pool_bytes(memory, (size_t)workers->size * sizeof own);
    return team_agree(workers, all != NULL) && team_gather_bytes(workers, all, &own, sizeof own) ? all : NULL;
}

/* One CPU of each core that the mask touches among these, the fastest kind first. Returns how many. */
static int fill_from_domain(const cpu_info *first, const cpu_info *end, const cpu_mask *mask, int *cpus) {
    int fastest = 0;
    for (const cpu_info *cpu = first; cpu < end; cpu++)
        if (cpu->kind > fastest) fastest = cpu->kind;
    int count = 0;
    for (int kind = fastest; kind >= 0; kind--) {
        int last_core = -1;
        for (const cpu_info *cpu = first; cpu < end; cpu++) {
            if (cpu->kind != kind || cpu->core == last_core || !mask_has(mask, cpu->number)) continue;
            last_core = cpu->core;
            cpus[count++] = cpu->number;
        }
    }
    return count;
}

/* The same for the whole host, one NUMA domain after another. Cores that would split a rank of `together` threads
 * between two domains come last. The harness does likewise, in machine/seats.py. */
static int one_cpu_a_core(const topology *here, const cpu_mask *mask, int together, int *cpus) {
    const cpu_info *last = here->cpus + here->count;
    int left_over[MAX_CPUS];
    int count = 0;
    int left = 0;
    for (const cpu_info *first = here->cpus, *end = first; first < last; first = end) {
        while (end < last && end->socket == first->socket && end->numa == first->numa) end++;
        int found = fill_from_domain(first, end, mask, cpus + count);
        count += found - found % together;
        for (int i = 0; i < found % together; i++) left_over[left++] = cpus[count + i];
    }
    memcpy(cpus + count, left_over, (size_t)left * sizeof *cpus);
    return count + left;
}

int usable_core_count(const topology *here, const cpu_mask *within) {
    cpu_mask own;
    topology_affinity(here, &own);
    int cpus[MAX_CPUS];
    int count = one_cpu_a_core(here, within ? within : &own, 1, cpus);
    double quota = system_cpu_quota("");
    if (quota > 0 && quota < count) count = (int)quota;
    return count ? count : 1;
}

static bool same_host(const worker_place *a, const worker_place *b) { return !strcmp(a->host, b->host); }

static bool same_cpus(const worker_place *a, const worker_place *b) {
    return same_host(a, b) && !memcmp(&a->cpus, &b->cpus, sizeof a->cpus);
}

static bool share_a_cpu(const worker_place *a, const worker_place *b) {
    uint64_t shared = 0;
    for (size_t i = 0; i < COUNT_OF(a->cpus.bits); i++) shared |= a->cpus.bits[i] & b->cpus.bits[i];
    return shared && same_host(a, b);
}

/* Some of the workers, this one among them. */
typedef struct {
    int count, my_index;
} neighbourhood;

static neighbourhood neighbours_of(const team *workers, const worker_place *places,
                                   bool are_neighbours(const worker_place *, const worker_place *)) {
    neighbourhood local = {.count = 1};
    for (int t = 0; t < workers->size; t++) {
        if (t == workers->rank || !are_neighbours(&places[t], &places[workers->rank])) continue;
        local.count++;
        local.my_index += t < workers->rank;
    }
    return local;
}

/* Ranks that the launcher has bound stay as they are, and their threads divide what it gave them. False if the workers
 * that have this one's CPUs outnumber its cores. */
static bool bind_by_default(const topology *here, const team *workers, const worker_place *places, int together) {
    int cpus[MAX_CPUS] = {0};
    neighbourhood local = neighbours_of(workers, places, same_cpus);
    if (one_cpu_a_core(here, &places[workers->rank].cpus, together, cpus) < local.count) return false;
    if (local.count < neighbours_of(workers, places, together > 1 ? share_a_cpu : same_host).count) return true;
    /* A lone worker stays where the scheduler put it, or separate runs would all pile onto the first core. */
    int current = sched_getcpu();
    topology_bind(here, local.count == 1 && current >= 0 ? current : cpus[local.my_index]);
    return true;
}

status place_workers(const program *self, const options *chosen, team *workers, const topology *here, int *hosts) {
    pool memory = {0};
    const worker_place *places = place_gather(workers, here, &memory);
    bool leads = team_leads(workers);
    status outcome = STATUS_OK;
    if (!places) {
        outcome = leads ? out_of_memory(self) : STATUS_FAILED;
    } else if (chosen->cpu_count) {
        int cpu = chosen->cpus[(size_t)neighbours_of(workers, places, same_host).my_index % chosen->cpu_count];
        if (!team_agree(workers, topology_bind(here, cpu))) outcome = STATUS_BAD_INPUT;
        if (outcome && leads)
            complain(self, outcome, "--cpus names a CPU that is missing, or that this job may not use");
    } else if (!chosen->unbound && !self->user_binds) {
        bool fits = team_agree(workers, bind_by_default(here, workers, places, threads_in_rank(chosen)));
        if (!fits && leads && threads_in_rank(chosen) > 1)
            complain(self, STATUS_OK,
                     "warning: threads share cores, so the time is too long. If the launcher binds ranks, give each "
                     "more cores, as by --bind-to none or --cpus-per-task");
    }
    if (places)
        *hosts =
            (int)team_greatest(workers, (uint64_t)(workers->size / neighbours_of(workers, places, same_host).count));
    pool_free(&memory);
    return outcome;
}
