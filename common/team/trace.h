/* One worker's events, in order, for a timeline. The buffer is made beforehand, and events past its end are dropped. */
#pragma once

#include <string.h>

#include "base/clock.h"
#include "base/word.h"

/* docs/formats.md gives these numbers. */
typedef enum { EVENT_ACTIVITY, EVENT_SEND, EVENT_RECEIVE, EVENT_PRODUCT, EVENT_PHASE, EVENT_END } event_kind;

enum { EVERY_WORKER = 1 << 16 }; /* as a peer */
enum { MOST_PHASES = 16, PHASE_BYTES = 32 };

typedef struct event {
    uint64_t ns;
    uint16_t kind;
    uint16_t detail; /* the activity, the message's channel, or the phase's number from 1 */
    uint32_t peer;
    uint64_t bytes;
} event;

/* It has no pointers, so it can be sent as it is. */
typedef struct trace {
    uint64_t count, room;
    char phases[MOST_PHASES][PHASE_BYTES];
    event events[];
} trace;

static inline void trace_add(trace *log, event happened) {
    if (log && log->count < log->room) log->events[log->count++] = happened;
}

/* 0 for NULL, and for any name after the first MOST_PHASES. */
static inline uint16_t trace_phase_number(trace *log, const char *name) {
    if (!name || !*name) return 0;
    for (int i = 0; i < MOST_PHASES; i++) {
        if (!log->phases[i][0]) memcpy(log->phases[i], name, strnlen(name, PHASE_BYTES - 1));
        if (!strncmp(log->phases[i], name, PHASE_BYTES - 1)) return (uint16_t)(i + 1);
    }
    return 0;
}
