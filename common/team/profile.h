/* Where one worker's time goes. Off, and nearly free, when the pointer is NULL. */
#pragma once

#include "base/clock.h"
#include "base/word.h"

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
    uint64_t since;
    activity current;
} profile;

/* Starts charging time to `next`. Returns the activity that it replaces. */
static inline activity profile_switch(profile *account, activity next) {
    if (!account) return next;
    uint64_t now = clock_ns();
    activity previous = account->current;
    account->ns[previous] += now - account->since;
    account->since = now;
    account->current = next;
    return previous;
}
