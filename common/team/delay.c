#include "team/delay.h"

#include <stdlib.h>

#include "base/random.h"
#include "number/words.h"
#include "team/waiter.h"

/* Negative if nothing is planted. */
static double far_share(void) {
#ifdef NDEBUG
    return -1;
#else
    static _Thread_local double share = -2;
    if (share < -1) {
        const char *given = getenv("MONTBENCH_FAR_SHARE");
        share = given ? strtod(given, NULL) : -1;
    }
    return share;
#endif
}

uint64_t delay_planted_ns(void) {
    enum { FAR_NS = 150, SPELL_SHIFT = 31 /* about 2 s */ };
    if (far_share() < 0) return 0;
    uint64_t spell = clock_ns() >> SPELL_SHIFT;
    return (double)(seeded_random(&spell) % 1000) < 1000 * far_share() ? FAR_NS : 0;
}

static uint64_t transfer_ns(const team *self) { return self->delay->ns + delay_planted_ns(); }

static uint64_t shared_time(const team *self) { return clock_ns() - self->delay->clock_offset; }

void delay_start(delay *extra, team *workers, uint64_t ns) {
    *extra = (delay){.ns = ns};
    if ((!ns && far_share() < 0) || workers->size == 1) return;
    extra->clock_offset = team_clock_offset(workers);
    workers->delay = extra;
    workers->reserved = (traffic){0}; /* so that the next reservation has room for stamps */
}

void delay_stop(delay *extra, team *workers) {
    workers->delay = NULL;
    pool_free(&extra->memory);
}

bool delay_reserve(team *self) {
    traffic most = self->reserved;
    delay *extra = self->delay;
    pool_free(&extra->memory);
    extra->parcel = pool_words(&extra->memory, max_size(max_size(most.channel, most.numbered), most.gather));
    extra->parcels = pool_words(&extra->memory, (size_t)self->size * most.gather);
    return !extra->memory.failed;
}

static const word *stamped(const team *self, const word *data, size_t length) {
    uint64_t now = shared_time(self);
    words_copy(self->delay->parcel, data, length);
    memcpy(self->delay->parcel + length, &now, sizeof now);
    return self->delay->parcel;
}

/* If it was sent after we asked for it, we have seen its real arrival. Otherwise its sending stands in for that. */
static uint64_t arrival_of(const word *stamp, uint64_t asked, uint64_t now) {
    uint64_t sent = 0;
    memcpy(&sent, stamp, sizeof sent);
    return sent >= asked ? now : sent;
}

static void hold_until(team *self, uint64_t due, activity charged) {
    waiter wait = waiter_for(self->account, charged);
    while (shared_time(self) < due) {
        if (self->transport->progress) self->transport->progress(self);
        waiter_pause(&wait);
    }
    waiter_done(&wait);
}

static uint64_t collective_ns(const team *self) { return transfer_ns(self) * self->hops.collective; }

void delay_send(team *self, channel way, int peer, const word *data, size_t length) {
    self->transport->send(self, way, peer, stamped(self, data, length), length + STAMP_WORDS);
}

void delay_receive(team *self, channel way, int peer, word *data, size_t length) {
    word *parcel = self->delay->parcel;
    uint64_t asked = shared_time(self);
    self->transport->receive(self, way, peer, parcel, length + STAMP_WORDS);
    words_copy(data, parcel, length);
    uint64_t hops = way == FROM_LEADER ? self->hops.from_leader : 1;
    hold_until(self, arrival_of(parcel + length, asked, shared_time(self)) + hops * transfer_ns(self), WAITING);
}

void delay_gather_start(team *self, word *all, const word *mine, size_t length) {
    (void)all;
    self->transport->gather_start(self, self->delay->parcels, stamped(self, mine, length), length + STAMP_WORDS);
}

void delay_gather_finish(team *self, word *all, size_t length) {
    uint64_t asked = shared_time(self);
    self->transport->gather_finish(self, self->delay->parcels, length + STAMP_WORDS);
    uint64_t now = shared_time(self);
    uint64_t last = 0;
    for (size_t t = 0; t < (size_t)self->size; t++) {
        const word *parcel = self->delay->parcels + t * (length + STAMP_WORDS);
        words_copy(all + t * length, parcel, length);
        uint64_t arrival = arrival_of(parcel + length, asked, now);
        if (t != (size_t)self->rank && arrival > last) last = arrival;
    }
    hold_until(self, last + collective_ns(self), IMBALANCE);
}

void delay_exchange(team *self) { hold_until(self, shared_time(self) + transfer_ns(self), WAITING); }

void delay_collective(team *self) { hold_until(self, shared_time(self) + collective_ns(self), WAITING); }
