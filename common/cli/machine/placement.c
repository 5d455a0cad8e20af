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

/* The same for the whole host, one NUMA domain after another. */
static int one_cpu_a_core(const topology *here, const cpu_mask *mask, int *cpus) {
    const cpu_info *last = here->cpus + here->count;
    int count = 0;
    for (const cpu_info *first = here->cpus, *end = first; first < last; first = end) {
        while (end < last && end->socket == first->socket && end->numa == first->numa) end++;
        count += fill_from_domain(first, end, mask, cpus + count);
    }
    return count;
}

int usable_core_count(const topology *here, const cpu_mask *within) {
    cpu_mask own;
    topology_affinity(here, &own);
    int cpus[MAX_CPUS];
    int count = one_cpu_a_core(here, within ? within : &own, cpus);
    double quota = system_cpu_quota("");
    if (quota > 0 && quota < count) count = (int)quota;
    return count ? count : 1;
}

/* The workers on one host. */
typedef struct {
    int count, my_index;
    bool same_affinity;
} neighbourhood;

static neighbourhood neighbours_of(const team *workers, const worker_place *places) {
    const worker_place *own = &places[workers->rank];
    neighbourhood local = {.count = 1, .same_affinity = true};
    for (int t = 0; t < workers->size; t++) {
        if (t == workers->rank || strcmp(places[t].host, own->host) != 0) continue;
        local.count++;
        local.my_index += t < workers->rank;
        local.same_affinity &= !memcmp(&places[t].cpus, &own->cpus, sizeof own->cpus);
    }
    return local;
}

static void bind_by_default(const topology *here, const cpu_mask *mask, neighbourhood local) {
    int cpus[MAX_CPUS] = {0};
    if (!local.same_affinity || one_cpu_a_core(here, mask, cpus) < local.count) return;
    /* A lone worker stays where the scheduler put it, or separate runs would all pile onto the first core. */
    int current = sched_getcpu();
    topology_bind(here, local.count == 1 && current >= 0 ? current : cpus[local.my_index]);
}

status place_workers(const program *self, const options *chosen, team *workers, const topology *here, int *hosts) {
    pool memory = {0};
    const worker_place *places = place_gather(workers, here, &memory);
    bool leads = team_leads(workers);
    status outcome = STATUS_OK;
    if (!places) {
        outcome = leads ? out_of_memory(self) : STATUS_FAILED;
    } else if (chosen->cpu_count) {
        int cpu = chosen->cpus[(size_t)neighbours_of(workers, places).my_index % chosen->cpu_count];
        if (!team_agree(workers, topology_bind(here, cpu))) outcome = STATUS_BAD_INPUT;
        if (outcome && leads)
            complain(self, outcome, "--cpus names a CPU that is missing, or that this job may not use");
    } else if (!chosen->unbound && !self->user_binds) {
        bind_by_default(here, &places[workers->rank].cpus, neighbours_of(workers, places));
    }
    if (places) *hosts = (int)team_greatest(workers, (uint64_t)(workers->size / neighbours_of(workers, places).count));
    pool_free(&memory);
    return outcome;
}
