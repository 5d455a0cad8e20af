/* What happens to one thread's core while a sample runs. Readings at the two ends cannot vouch for the middle, so
 * a timer interrupts a long sample every few milliseconds for a glance at the witness. */
#pragma once

#include <sys/resource.h>
#include <time.h>

#include "cli/calm/witness.h"

typedef struct vigil {
    witness *loop;
    timer_t timer;
    uint64_t period_ns, first_glance_at;
    uint64_t began_ns, began_cpu_ns;
    struct rusage began_usage;
    volatile uint64_t glances, glance_sum_ns, quickest_glance_ns; /* written by the timer's signal */
} vigil;

typedef struct vigil_report {
    float lost;   /* the share of the time in which the thread was kept off its CPU */
    float unrest; /* the mean glance over the quickest, less 1. An engine's own effect on the clock cancels out */
} vigil_report;

/* One thread calls all of these. A period of 0 means no glances. False if the system has no timer to spare. */
bool vigil_open(vigil *self, witness *loop, uint64_t period_ns);
void vigil_close(vigil *self);
void vigil_begin(vigil *self);
vigil_report vigil_end(vigil *self);
