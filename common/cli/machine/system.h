/* What Linux tells and hwloc does not. */
#pragma once

#include "cli/machine/topology.h"

/* The first line of the file whose path the format gives, without its line end. Empty and false if unreadable. */
__attribute__((format(printf, 3, 4))) bool system_read_line(char *text, size_t size, const char *format, ...);

/* The value on the first "name: value" line of a file. Empty if there is none. */
void system_read_field(char *text, size_t size, const char *path, const char *name);

/* CPUs' worth of time that this process's cgroups allow, or 0 for no limit. Paths start at `root`. */
double system_cpu_quota(const char *root);

enum { HOST_NAME_BYTES = 128 };
void system_host_name(char name[HOST_NAME_BYTES]);

void system_governor(char *text, size_t size, int cpu);
uint64_t system_peak_memory_kb(void);

bool system_random(void *buffer, size_t bytes);
bool system_same_file(const char *first, const char *second);

/* Of the calling thread. */
void system_affinity(cpu_mask *mask);
bool system_bind(int cpu);
