/* What wraps every transport: the team of one, the profile, delay and test jitter. */
#include "team/team.h"

#include <assert.h>

#include "base/pool.h"
#include "number/words.h"
#include "team/delay.h"
#include "team/jitter.h"

static activity enter_transport(team *self) {
    if (self->jitter) jitter_pause(&self->jitter);
    return profile_switch(self->account, COMMUNICATING);
}

/* Beside the channels, for a timeline. */
enum { BY_BROADCAST = CHANNEL_COUNT, BY_COLLECTIVE };

/* The other end of a message. `step` is 1 for a send, and -1 for a receive. */
static uint32_t other_end(const team *self, int way, int peer, int step) {
    if (way == TO_NEXT || way == TO_PREVIOUS) return (uint32_t)team_neighbour(self, step * ring_step((channel)way));
    if (way == BY_NUMBER) return (uint32_t)peer;
    return step < 0 && way != BY_COLLECTIVE ? 0 : EVERY_WORKER;
}

/* These two take the time of the last change of activity. A transport that is made of teams calls them while it is
 * communicating already, and its messages have been counted. */
static void note_send(const team *self, activity before, int way, int peer, size_t bytes) {
    profile *account = self->account;
    if (!account || before == COMMUNICATING) return;
    trace_add(account->log, (event){account->since, EVENT_SEND, (uint16_t)way, other_end(self, way, peer, 1), bytes});
}

static void note_receive(const team *self, activity before, int way, int peer, size_t messages, size_t bytes) {
    profile *account = self->account;
    if (!account || before == COMMUNICATING) return;
    account->messages += messages;
    account->bytes += bytes;
    trace_add(account->log,
              (event){account->since, EVENT_RECEIVE, (uint16_t)way, other_end(self, way, peer, -1), bytes});
}

static void send_words(team *self, channel way, int peer, const word *data, size_t length) {
    assert(self->size > 1 && length);
    activity before = enter_transport(self);
    note_send(self, before, (int)way, peer, length * sizeof *data);
    if (self->delay)
        delay_send(self, way, peer, data, length);
    else
        self->transport->send(self, way, peer, data, length);
    profile_switch(self->account, before);
}

static void receive_words(team *self, channel way, int peer, word *data, size_t length) {
    assert(self->size > 1 && length);
    activity before = enter_transport(self);
    if (self->delay)
        delay_receive(self, way, peer, data, length);
    else
        self->transport->receive(self, way, peer, data, length);
    profile_switch(self->account, before);
    note_receive(self, before, (int)way, peer, 1, length * sizeof *data);
}

void team_send(team *self, channel way, const word *data, size_t length) {
    assert(way != BY_NUMBER && (way != FROM_LEADER || team_leads(self)));
    send_words(self, way, 0, data, length);
}

void team_receive(team *self, channel way, word *data, size_t length) {
    assert(way != BY_NUMBER && (way != FROM_LEADER || !team_leads(self)));
    receive_words(self, way, 0, data, length);
}

void team_send_to(team *self, int worker, const word *data, size_t length) {
    assert(worker >= 0 && worker < self->size && worker != self->rank);
    send_words(self, BY_NUMBER, worker, data, length);
}

void team_recv_from(team *self, int worker, word *data, size_t length) {
    assert(worker >= 0 && worker < self->size && worker != self->rank);
    receive_words(self, BY_NUMBER, worker, data, length);
}

void team_progress(team *self) {
    if (self->size == 1 || !self->transport->progress) return;
    activity before = enter_transport(self);
    self->transport->progress(self);
    profile_switch(self->account, before);
}

team *team_duplicate(team *self, pool *memory) {
    team *copy = self->size == 1 ? pool_bytes(memory, sizeof *copy) : self->transport->duplicate(self, memory);
    if (!team_agree(self, copy != NULL) || !copy) return NULL;
    *copy = *self;
    copy->reserved = (traffic){0};
    return copy;
}

void team_release(team *copy) {
    if (copy && copy->size > 1) copy->transport->release(copy);
}

bool team_reserve(team *self, traffic most) {
    if (self->delay) { /* at worst, every word is a message */
        most.channel *= 1 + STAMP_WORDS;
        most.numbered *= 1 + STAMP_WORDS;
        most.gather += STAMP_WORDS;
    }
    traffic had = self->reserved;
    if (self->size == 1 || (most.channel <= had.channel && most.numbered <= had.numbered && most.gather <= had.gather))
        return true;
    team_barrier(self); /* nobody still reads the buffers that are about to go */
    self->reserved = (traffic){max_size(most.channel, had.channel), max_size(most.numbered, had.numbered),
                               max_size(most.gather, had.gather)};
    bool has_room = self->transport->reserve(self);
    if (team_agree(self, has_room && (!self->delay || delay_reserve(self)))) return true;
    self->reserved = (traffic){0};
    return false;
}

void team_barrier(team *self) {
    if (self->size == 1) return;
    team_agree(self, true);
    self->transport->end_round(self);
}

/* A block need not be whole words, nor aligned, so it goes through a buffer. */
bool team_alltoall(team *self, void *in, const void *out, size_t block_bytes) {
    word piece[512];
    size_t p = (size_t)self->size;
    size_t rank = (size_t)self->rank;
    if (!team_reserve(self, (traffic){.numbered = (p - 1) * ceil_div(block_bytes, sizeof(word))})) return false;
    memcpy((char *)in + rank * block_bytes, (const char *)out + rank * block_bytes, block_bytes);
    for (size_t step = 1; step < p; step++)
        for (size_t to = (rank + step) % p, done = 0; done < block_bytes; done += sizeof piece) {
            size_t bytes = min_size(sizeof piece, block_bytes - done);
            piece[(bytes - 1) / sizeof(word)] = 0;
            memcpy(piece, (const char *)out + to * block_bytes + done, bytes);
            team_send_to(self, (int)to, piece, ceil_div(bytes, sizeof(word)));
        }
    for (size_t step = 1; step < p; step++)
        for (size_t from = (rank + p - step) % p, done = 0; done < block_bytes; done += sizeof piece) {
            size_t bytes = min_size(sizeof piece, block_bytes - done);
            team_recv_from(self, (int)from, piece, ceil_div(bytes, sizeof(word)));
            memcpy((char *)in + from * block_bytes + done, piece, bytes);
        }
    team_barrier(self);
    return true;
}

void *team_allocate(team *self, pool *memory, size_t bytes) {
    if (self->size > 1 && self->transport->allocate) return self->transport->allocate(self, memory, bytes);
    return pool_huge_bytes(memory, bytes);
}

void team_gather_start(team *self, word *all, const word *mine, size_t length) {
    if (self->size == 1) {
        words_copy(all, mine, length);
        return;
    }
    assert(length && length <= self->reserved.gather);
    self->gathering.all = all;
    self->gathering.length = length;
    activity before = enter_transport(self);
    note_send(self, before, BY_COLLECTIVE, 0, length * sizeof *mine);
    if (self->delay)
        delay_gather_start(self, all, mine, length);
    else
        self->transport->gather_start(self, all, mine, length);
    profile_switch(self->account, before);
}

void team_gather_finish(team *self) {
    if (self->size == 1) return;
    activity before = enter_transport(self);
    if (self->delay)
        delay_gather_finish(self, self->gathering.all, self->gathering.length);
    else
        self->transport->gather_finish(self, self->gathering.all, self->gathering.length);
    profile_switch(self->account, before);
    size_t others = (size_t)self->size - 1;
    note_receive(self, before, BY_COLLECTIVE, 0, self->means == THROUGH_MESSAGES ? self->hops.collective : others,
                 others * self->gathering.length * sizeof(word));
}

void team_gather(team *self, word *all, const word *mine, size_t length) {
    team_gather_start(self, all, mine, length);
    team_gather_finish(self);
}

static void exchange(team *self, alltoall *parts, bool is_return) {
    if (self->size == 1) return;
    activity before = enter_transport(self);
    note_send(self, before, BY_COLLECTIVE, 0, 0);
    self->transport->exchange(self, parts, is_return);
    if (self->delay) delay_exchange(self);
    profile_switch(self->account, before);
    if (!self->account) return;
    const int *lengths = (is_return ? &parts->sent : &parts->received)->lengths;
    size_t messages = 0;
    size_t bytes = 0;
    for (int t = 0; t < self->size; t++) {
        messages += lengths[t] > 0;
        bytes += (size_t)lengths[t];
    }
    note_receive(self, before, BY_COLLECTIVE, 0, messages, bytes);
}

void team_alltoall_start(team *self, alltoall *parts) {
    parts->arrived[self->rank] = (char *)parts->sent.base + parts->sent.starts[self->rank];
    exchange(self, parts, false);
}

void team_alltoall_return(team *self, alltoall *parts) { exchange(self, parts, true); }

void team_broadcast(team *self, void *data, size_t bytes) {
    if (self->size == 1 || !bytes) return;
    activity before = enter_transport(self);
    if (team_leads(self)) note_send(self, before, BY_BROADCAST, 0, bytes);
    self->transport->broadcast(self, data, bytes);
    if (self->delay && !team_leads(self)) delay_collective(self);
    profile_switch(self->account, before);
    if (!team_leads(self)) note_receive(self, before, BY_BROADCAST, 0, 1, bytes);
}

bool team_agree(team *self, bool vote) {
    if (self->size == 1) return vote;
    activity before = enter_transport(self);
    vote = self->transport->agree(self, vote);
    if (self->delay) delay_collective(self);
    profile_switch(self->account, before);
    return vote;
}

uint64_t team_allreduce_max(team *self, uint64_t mine) {
    return self->size == 1 ? mine : self->transport->allreduce_max(self, mine);
}

/* The leader reads its clock between two of this worker's readings. On one host that brackets an offset of 0. */
uint64_t team_clock_offset(team *workers) {
    int64_t least = INT64_MIN;
    int64_t most = INT64_MAX;
    for (int trial = 0; trial < 16; trial++) {
        uint64_t before = clock_ns();
        team_barrier(workers);
        uint64_t leaders = clock_ns();
        team_broadcast(workers, &leaders, sizeof leaders);
        int64_t early = (int64_t)(before - leaders);
        int64_t late = (int64_t)(clock_ns() - leaders);
        least = early > least ? early : least;
        most = late < most ? late : most;
    }
    return least <= 0 && most >= 0 ? 0 : (uint64_t)(least + (most - least) / 2);
}
