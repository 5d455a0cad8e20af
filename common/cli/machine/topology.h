/* This host's CPUs: by hwloc, or from Linux's own files in a build without it. */
#pragma once

#include "base/word.h"

enum { MAX_CPUS = 2048 };

typedef struct cpu_mask {
    uint64_t bits[MAX_CPUS / 64];
} cpu_mask;

static inline bool mask_has(const cpu_mask *mask, int cpu) { return mask->bits[cpu / 64] >> cpu % 64 & 1; }
static inline void mask_add(cpu_mask *mask, int cpu) { mask->bits[cpu / 64] |= (uint64_t)1 << cpu % 64; }

/* One hardware thread. Equal `core` means the same physical core. A higher `kind` is a faster one. */
typedef struct cpu_info {
    uint16_t number, core, numa, socket, kind;
    uint16_t cache;   /* equal for those that share a level 3 cache */
    uint16_t cluster; /* equal for those that share a level 2 cache */
    uint16_t grade;   /* finer than the kind: equal cores may differ in their highest clock */
    bool is_withheld; /* by a cgroup, as from a job that has only part of its node */
} cpu_info;

typedef struct topology {
    char model[96], identity[64];
    bool synthetic;      /* described by HWLOC_SYNTHETIC or HWLOC_XMLFILE, and not the machine that we run on */
    bool kinds_unranked; /* the cores differ, and `kind` does not say which are faster after all */
    int count;
    int past_limit;          /* CPUs that are left out, since their numbers are MAX_CPUS or more */
    cpu_info cpus[MAX_CPUS]; /* neighbours side by side */
} topology;

/* Returns false if the system tells nothing. It takes seconds if every rank of a large node asks at once. */
bool topology_load(topology *here);
const char *topology_source(void);
