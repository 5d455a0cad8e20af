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

/* The most memory that this process has held. */
uint64_t system_peak_memory_kb(void);

void system_random(void *buffer, size_t bytes);

/* The CPUs that the calling thread may use, and those that any thread of its process may. */
void system_affinity(cpu_mask *mask);
void system_affinity_of_all(cpu_mask *mask);

/* Binds the calling thread, or every thread that its process has now. */
bool system_bind(int cpu);
void system_bind_all(const cpu_mask *mask);

/* A rank's number among those on its host, as its launcher tells before MPI starts. -1 if it does not. */
int system_local_rank(void);
