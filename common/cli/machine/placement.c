#include "cli/machine/placement.h"

#include <sched.h>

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
    cpu_mask own = mask_of(chosen, (size_t)local_rank * threads, threads ? threads : chosen->cpu_count);
    system_bind_all(&own);
}

bool place_holds_process(const options *chosen) {
    cpu_mask allowed = mask_of(chosen, 0, chosen->cpu_count);
    cpu_mask used;
    system_affinity_of_all(&used);
    for (size_t i = 0; i < COUNT_OF(used.bits) && chosen->cpu_count; i++)
        if (used.bits[i] & ~allowed.bits[i]) return false;
    return true;
}

worker_place *place_gather(team *workers, pool *memory) {
    worker_place own;
    place_observe(&own);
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
 * between two domains come last. The harness does likewise, in machine/binding.py. */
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
    system_affinity(&own);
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

enum { LEAVE_ALONE = -1, STAY_ON_CPU = -2, TOO_FEW_CORES = -3 };

/* A worker's CPU, or one of the above. Ranks that the launcher has bound stay as they are, and their threads divide
 * what it gave them. A lone worker stays where the scheduler put it, or separate runs would all pile onto the first
 * core. */
static int default_cpu(int me, const topology *here, const team *workers, const worker_place *places, int together) {
    int cpus[MAX_CPUS] = {0};
    neighbourhood local = neighbours_of(me, workers, places, same_cpus);
    if (one_cpu_a_core(here, &places[me].cpus, together, cpus) < local.count) return TOO_FEW_CORES;
    if (local.count < neighbours_of(me, workers, places, together > 1 ? share_a_cpu : same_host).count)
        return LEAVE_ALONE;
    return local.count == 1 ? STAY_ON_CPU : cpus[local.my_index];
}

/* Each host's first worker chooses for all on that host. */
static status bind_by_default(const program *self, topology *here, team *workers, const worker_place *places,
                              int together, pool *memory) {
    neighbourhood host = neighbours_of(workers->rank, workers, places, same_host);
    size_t most = (size_t)team_allreduce_max(workers, (uint64_t)host.count);
    int *own = pool_bytes(memory, most * sizeof *own);
    int *all = pool_bytes(memory, (size_t)workers->size * most * sizeof *all);
    if (!team_agree(workers, host.my_index || here->count || topology_load(here)))
        return team_leads(workers) ? no_topology(self) : STATUS_FAILED;
    for (int t = 0, filled = 0; t < workers->size && own && !host.my_index; t++)
        if (same_host(&places[t], &places[host.first])) own[filled++] = default_cpu(t, here, workers, places, together);
    if (!team_agree(workers, !memory->failed) || !team_gather_bytes(workers, all, own, most * sizeof *own))
        return team_leads(workers) ? out_of_memory(self) : STATUS_FAILED;

    int cpu = all[(size_t)host.first * most + (size_t)host.my_index];
    if (cpu == STAY_ON_CPU) cpu = sched_getcpu();
    if (cpu >= 0) system_bind(cpu);
    if (!team_agree(workers, cpu != TOO_FEW_CORES) && team_leads(workers) && together > 1)
        complain(self, STATUS_OK,
                 "warning: threads share cores, so the time is too long. If the launcher binds ranks, give each "
                 "more cores, as by --bind-to none or --cpus-per-task");
    return STATUS_OK;
}

status place_workers(const program *self, const options *chosen, team *workers, topology *here) {
    pool memory = {0};
    const worker_place *places = place_gather(workers, &memory);
    if (!places) {
        pool_free(&memory);
        return team_leads(workers) ? out_of_memory(self) : STATUS_FAILED;
    }
    neighbourhood host = neighbours_of(workers->rank, workers, places, same_host);
    status outcome = STATUS_OK;
    if (chosen->cpu_count) {
        if (!team_agree(workers, system_bind(chosen->cpus[(size_t)host.my_index % chosen->cpu_count])))
            outcome = STATUS_BAD_INPUT;
        if (outcome && team_leads(workers))
            complain(self, outcome, "--cpus names a CPU that is missing, or that this job may not use");
    } else if (!chosen->unbound && !self->user_binds) {
        outcome = bind_by_default(self, here, workers, places, threads_in_rank(chosen), &memory);
    }
    pool_free(&memory);
    return outcome;
}
