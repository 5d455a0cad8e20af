/* How much of a sample one thread was kept off its CPU: by another process, a quota, or a paused machine. */
#pragma once

#include <stdint.h>
#include <sys/resource.h>

typedef struct absence {
    uint64_t began_ns, began_cpu_ns;
    struct rusage began_usage;
    unsigned began_continued;
} absence;

/* Call this once. Being stopped, as by Ctrl-Z, would otherwise look like sleep. */
void absence_notice_stops(void);

void absence_begin(absence *self);
/* Call this on the same thread. Returns the share of the time for which it was kept off its CPU. */
float absence_end(const absence *self);
