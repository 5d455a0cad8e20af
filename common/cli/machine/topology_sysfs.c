/* For sites without hwloc's headers. It knows cores and sockets, and takes a socket for a NUMA domain. */
#include "cli/machine/topology.h"

#ifndef HAVE_HWLOC
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/machine/system.h"

static long read_id(int cpu, const char *name) {
    char text[32];
    bool is_read = system_read_line(text, sizeof text, "/sys/devices/system/cpu/cpu%d/topology/%s", cpu, name);
    return is_read ? strtol(text, NULL, 10) : -1;
}

static int by_position(const void *left, const void *right) {
    const cpu_info *a = left;
    const cpu_info *b = right;
    if (a->socket != b->socket) return a->socket - b->socket;
    return a->core != b->core ? a->core - b->core : a->number - b->number;
}

bool topology_load(topology *here) {
    cpu_mask allowed;
    system_affinity(&allowed);
    for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
        long first_sibling = read_id(cpu, "thread_siblings_list");
        if (first_sibling < 0 && !mask_has(&allowed, cpu)) continue;
        long package = read_id(cpu, "physical_package_id");
        uint16_t socket = (uint16_t)(package < 0 ? 0 : package);
        here->cpus[here->count++] = (cpu_info){.number = (uint16_t)cpu,
                                               .core = (uint16_t)(first_sibling < 0 ? cpu : first_sibling),
                                               .numa = socket,
                                               .socket = socket};
    }
    while (read_id(MAX_CPUS + here->past_limit, "thread_siblings_list") >= 0) here->past_limit++;
    qsort(here->cpus, (size_t)here->count, sizeof *here->cpus, by_position);
    system_read_field(here->model, sizeof here->model, "/proc/cpuinfo", "model name");
    return here->count > 0;
}

const char *topology_source(void) { return "sysfs"; }
#endif
