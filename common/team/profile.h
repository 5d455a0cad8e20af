/* Where one worker's time goes. Off, and nearly free, when the pointer is NULL. */
#pragma once

#include "team/trace.h"

typedef enum {
    COMPUTING,     /* rows of products, and all that is not listed below */
    WAITING,       /* for another worker, in the middle of a product */
    COMMUNICATING, /* sending, receiving, and opening a parallel region */
    MERGING,       /* adding up what several workers computed */
    IMBALANCE,     /* for the slowest worker, at the end of a product */
    ACTIVITY_COUNT
} activity;

typedef struct profile {
    _Alignas(CACHE_SPAN) uint64_t ns[ACTIVITY_COUNT];
    uint64_t messages, bytes; /* that it has received */
    uint64_t since;
    activity current;
    trace *log; /* NULL unless tracing */
} profile;

/* Starts charging time to `next`. Returns the activity that it replaces. */
static inline activity profile_switch(profile *account, activity next) {
    if (!account) return next;
    uint64_t now = clock_ns();
    activity previous = account->current;
    account->ns[previous] += now - account->since;
    account->since = now;
    account->current = next;
    if (next != previous) trace_add(account->log, (event){now, EVENT_ACTIVITY, .detail = (uint16_t)next});
    return previous;
}

/* Tells a timeline that a product starts. */
static inline void profile_product(profile *account) {
    if (account && account->log) trace_add(account->log, (event){clock_ns(), .kind = EVENT_PRODUCT});
}

/* Gives a timeline a name for the computing that follows. */
static inline void profile_phase(profile *account, const char *name) {
    if (account && account->log)
        trace_add(account->log, (event){clock_ns(), EVENT_PHASE, .detail = trace_phase_number(account->log, name)});
}
