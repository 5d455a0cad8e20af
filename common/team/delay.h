/* Extra latency on every transfer, on either runtime. The sender only stamps its message with the time.
 * The receiver holds it back until it is due, so a receiver that is busy meanwhile loses nothing. */
#pragma once

#include "base/pool.h"
#include "team/team.h"

enum { STAMP_WORDS = 64 / WORD_BITS };

typedef struct delay {
    uint64_t ns;
    uint64_t clock_offset;  /* this worker's clock minus the leader's */
    word *parcel, *parcels; /* one message with its stamp, and everyone's in a gather */
    pool memory;
} delay;

/* For testing the instrument, a checked build can imitate a cloud that moves its cores apart: for the share of the time
 * that MONTBENCH_FAR_SHARE gives, in random spells of seconds, every transfer takes 150 ns more. This is the delay now.
 */
uint64_t delay_planted_ns(void);

/* All workers call these together. */
void delay_start(delay *extra, team *workers, uint64_t ns);
void delay_stop(delay *extra, team *workers);

/* team.c calls these in place of the transport's own. */
bool delay_reserve(team *self);
void delay_send(team *self, channel way, int peer, const word *data, size_t length);
void delay_receive(team *self, channel way, int peer, word *data, size_t length);
void delay_gather_start(team *self, word *all, const word *mine, size_t length);
void delay_gather_finish(team *self, word *all, size_t length);
/* This follows an exchange, whose parts all travel at once. */
void delay_exchange(team *self);
/* This follows a barrier or a broadcast. */
void delay_collective(team *self);
