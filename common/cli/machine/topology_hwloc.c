/* Reads the machine's cores, caches and sockets with hwloc. */
#include "cli/machine/topology.h"

#ifdef HAVE_HWLOC
#include <hwloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint16_t index_of_ancestor(hwloc_topology_t tree, hwloc_obj_type_t type, hwloc_obj_t thread,
                                  unsigned otherwise) {
    hwloc_obj_t ancestor = hwloc_get_ancestor_obj_by_type(tree, type, thread);
    return (uint16_t)(ancestor ? ancestor->logical_index : otherwise);
}

#if HWLOC_API_VERSION >= 0x00020400
static const char *fact_of_grade(hwloc_topology_t tree, unsigned grade, const char *name) {
    unsigned count = 0;
    struct hwloc_info_s *facts = NULL;
    hwloc_cpukinds_get_info(tree, grade, NULL, NULL, &count, &facts, 0);
    for (unsigned i = 0; i < count; i++)
        if (!strcmp(facts[i].name, name)) return facts[i].value;
    return "";
}

/* hwloc tells equal cores apart by a few percent in their highest clock. Real kinds differ in type, or by more. */
static bool is_like_the_grade_below(hwloc_topology_t tree, unsigned grade) {
    static const char *const speeds[] = {"FrequencyMaxMHz", "LinuxCapacity", "FrequencyBaseMHz"};
    const double widest_step = 1.1;
    bool is_known = false;
    for (size_t i = 0; i < COUNT_OF(speeds); i++) {
        double speed = strtod(fact_of_grade(tree, grade, speeds[i]), NULL);
        double below = strtod(fact_of_grade(tree, grade - 1, speeds[i]), NULL);
        if (speed > widest_step * below || below > widest_step * speed) return false;
        is_known |= speed > 0;
    }
    return is_known && !strcmp(fact_of_grade(tree, grade, "CoreType"), fact_of_grade(tree, grade - 1, "CoreType"));
}

static void classify(hwloc_topology_t tree, hwloc_obj_t thread, cpu_info *cpu) {
    int grade = hwloc_cpukinds_get_by_cpuset(tree, thread->cpuset, 0);
    cpu->grade = (uint16_t)(grade > 0 ? grade : 0);
    for (unsigned step = 1; step <= cpu->grade; step++)
        if (!is_like_the_grade_below(tree, step)) cpu->kind++;
}

/* hwloc orders the kinds by speed only if it knows the speed of all. */
static bool kinds_unranked(hwloc_topology_t tree) {
    int efficiency = 0;
    if (hwloc_cpukinds_get_nr(tree, 0) > 1) hwloc_cpukinds_get_info(tree, 0, NULL, &efficiency, NULL, NULL, 0);
    return efficiency < 0;
}
#else
#define classify(tree, thread, cpu) (void)0
#define kinds_unranked(tree) false
#endif

#if HWLOC_API_VERSION < 0x00020100
#define HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED HWLOC_TOPOLOGY_FLAG_WHOLE_SYSTEM
#endif

static const char *info_of(hwloc_topology_t tree, const char *name) {
    hwloc_obj_t socket = hwloc_get_obj_by_type(tree, HWLOC_OBJ_PACKAGE, 0);
    const char *value = hwloc_obj_get_info_by_name(socket ? socket : hwloc_get_root_obj(tree), name);
    return value ? value : "";
}

/* Left to itself, hwloc would describe this machine where these variables hold a mistake, or where the site sets
 * HWLOC_COMPONENTS. */
static bool choose_machine(hwloc_topology_t tree) {
    const char *description = getenv("HWLOC_SYNTHETIC");
    const char *file = getenv("HWLOC_XMLFILE");
    if (description && *description) return hwloc_topology_set_synthetic(tree, description) == 0;
    if (file && *file) return hwloc_topology_set_xml(tree, file) == 0;
    return true;
}

static bool read_tree(topology *here, hwloc_topology_t tree) {
    if (!choose_machine(tree)) return false;
    /* Without this flag, part of a node would pass for all of it. */
    if (hwloc_topology_set_flags(tree, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED) || hwloc_topology_load(tree))
        return false;
    here->synthetic = !hwloc_topology_is_thissystem(tree);
    here->kinds_unranked = kinds_unranked(tree);
    snprintf(here->model, sizeof here->model, "%s", info_of(tree, "CPUModel"));
    if (*info_of(tree, "CPUFamilyNumber"))
        snprintf(here->identity, sizeof here->identity, "family %s model %s", info_of(tree, "CPUFamilyNumber"),
                 info_of(tree, "CPUModelNumber"));

    for (hwloc_obj_t thread = NULL; (thread = hwloc_get_next_obj_by_type(tree, HWLOC_OBJ_PU, thread));) {
        if (thread->os_index >= MAX_CPUS) {
            here->past_limit++;
            continue;
        }
        int numa = hwloc_bitmap_first(thread->nodeset);
        here->cpus[here->count] = (cpu_info){
            .number = (uint16_t)thread->os_index,
            .core = index_of_ancestor(tree, HWLOC_OBJ_CORE, thread, thread->logical_index),
            .numa = (uint16_t)(numa < 0 ? 0 : numa),
            .socket = index_of_ancestor(tree, HWLOC_OBJ_PACKAGE, thread, 0),
            .cache = index_of_ancestor(tree, HWLOC_OBJ_L3CACHE, thread, 0),
            .cluster = index_of_ancestor(tree, HWLOC_OBJ_L2CACHE, thread, 0),
            .is_withheld = !hwloc_bitmap_isset(hwloc_topology_get_allowed_cpuset(tree), thread->os_index),
        };
        classify(tree, thread, &here->cpus[here->count++]);
    }
    return here->count > 0;
}

bool topology_load(topology *here) {
    /* An MPI library may bring another major version, whose objects are laid out differently. */
    if (hwloc_get_api_version() >> 16 != HWLOC_API_VERSION >> 16) return false;
    hwloc_topology_t tree = NULL;
    if (hwloc_topology_init(&tree)) return false;
    bool is_read = read_tree(here, tree);
    hwloc_topology_destroy(tree);
    return is_read;
}

#ifdef HWLOC_VERSION
const char *topology_source(void) { return "hwloc " HWLOC_VERSION; }
#else
const char *topology_source(void) { return "hwloc"; }
#endif
#endif
