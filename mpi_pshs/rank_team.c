/* The transport as two-sided MPI messages. Every send is non-blocking, so nothing relies on the library's
 * buffering, and a waiting rank can yield its core. A channel is a tag: messages between two ranks
 * with one tag never overtake each other. */
#include "rank_team.h"

#include <assert.h>
#include <limits.h>
#include <math.h>
#include <stdatomic.h>

#include "number/words.h"
#include "team/waiter.h"

/* The checked build completes no send before its receive has started, as a library without buffers would. */
#ifdef NDEBUG
#define START_SEND MPI_Isend
#else
#define START_SEND MPI_Issend
#endif

enum { GATHER_TAG = CHANNEL_COUNT, ALLTOALL_TAG, TAG_KINDS };

/* A rank's threads take turns in MPI, by ticket. One that polls could starve the others of a mutex. */
static _Atomic unsigned tickets, served;

static void await_turn(const rank_team *me) {
    if (!me->takes_turns) return;
    unsigned ticket = atomic_fetch_add_explicit(&tickets, 1, memory_order_relaxed);
    waiter wait = waiter_for(NULL, WAITING);
    while (atomic_load_explicit(&served, memory_order_acquire) != ticket) waiter_pause(&wait);
}

static void end_turn(const rank_team *me) {
    if (me->takes_turns) atomic_fetch_add_explicit(&served, 1, memory_order_release);
}

static rank_team *ranks_of(team *self) { return (rank_team *)self; }

/* Any threads of two ranks may talk by number, so such a tag names both. */
static int tag_of(const rank_team *me, int kind, int from, int to) {
    bool is_between_any = kind == BY_NUMBER || kind == ALLTOALL_TAG;
    return kind + (is_between_any ? TAG_KINDS * (from % me->threads * me->threads + to % me->threads) : 0);
}

int rank_team_most_threads(void) {
    int *highest_tag = NULL;
    int is_known = 0;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, (void *)&highest_tag, &is_known);
    return (int)sqrt(((double)*highest_tag + 1) / TAG_KINDS);
}

static void start_send(const rank_team *me, int kind, int to, const void *data, size_t bytes, MPI_Request *request) {
    await_turn(me);
    START_SEND(data, (int)bytes, MPI_BYTE, to / me->threads, tag_of(me, kind, me->base.rank, to), me->comm, request);
    end_turn(me);
}

static void start_receive(const rank_team *me, int kind, int from, void *data, size_t bytes, MPI_Request *request) {
    await_turn(me);
    MPI_Irecv(data, (int)bytes, MPI_BYTE, from / me->threads, tag_of(me, kind, from, me->base.rank), me->comm, request);
    end_turn(me);
}

static bool completed(const rank_team *me, MPI_Request *request) {
    int done = 0;
    await_turn(me);
    MPI_Test(request, &done, MPI_STATUS_IGNORE);
    end_turn(me);
    return done;
}

static void await(team *self, MPI_Request *request, activity charged) {
    if (self->waits_in_runtime) {
        activity before = profile_switch(self->account, charged);
        MPI_Wait(request, MPI_STATUS_IGNORE);
        profile_switch(self->account, before);
        return;
    }
    waiter wait = waiter_for(self->account, charged);
    while (!completed(ranks_of(self), request)) waiter_pause(&wait);
    waiter_done(&wait);
}

static bool rank_reserve(team *self) {
    rank_team *me = ranks_of(self);
    pool_free(&me->memory);
    me->outgoing_room = BY_NUMBER * self->reserved.channel + self->reserved.numbered;
    size_t gathered = (size_t)self->size * self->reserved.gather;
    if (max_size(gathered, me->outgoing_room) > INT_MAX / sizeof(word)) return false; /* MPI counts in int */
    me->outgoing = pool_words(&me->memory, me->outgoing_room);
    me->sends = pool_bytes(&me->memory, me->outgoing_room * sizeof(MPI_Request));
    me->rotated = pool_words(&me->memory, gathered);
    return true;
}

static void rank_progress(team *self) {
    rank_team *me = ranks_of(self);
    if (self->waits_in_runtime) return; /* that never polls */
    while (me->sends_completed < me->sends_started && completed(me, &me->sends[me->sends_completed]))
        me->sends_completed++;
}

static void rank_send(team *self, channel way, int peer, const word *data, size_t length) {
    rank_team *me = ranks_of(self);
    assert(me->outgoing_used + length <= me->outgoing_room);
    word *copy = me->outgoing + me->outgoing_used;
    words_copy(copy, data, length);
    me->outgoing_used += length;
    int to = way == BY_NUMBER ? peer : team_neighbour(self, ring_step(way));
    start_send(me, (int)way, to, copy, length * sizeof(word), &me->sends[me->sends_started++]);
    rank_progress(self);
}

static void rank_receive(team *self, channel way, int peer, word *data, size_t length) {
    rank_team *me = ranks_of(self);
    int from = way == BY_NUMBER ? peer : team_neighbour(self, -ring_step(way));
    if (self->waits_in_runtime && !self->account) { /* a simulator charges for every call */
        MPI_Recv(data, (int)(length * sizeof(word)), MPI_BYTE, from, (int)way, me->comm, MPI_STATUS_IGNORE);
    } else {
        MPI_Request request = MPI_REQUEST_NULL;
        start_receive(me, (int)way, from, data, length * sizeof(word), &request);
        await(self, &request, WAITING);
    }
    if (way == FROM_LEADER && self->rank + 1 < self->size) rank_send(self, way, 0, data, length);
}

static void rank_end_round(team *self) {
    rank_team *me = ranks_of(self);
    while (me->sends_completed < me->sends_started) await(self, &me->sends[me->sends_completed++], COMMUNICATING);
    me->outgoing_used = me->sends_started = me->sends_completed = 0;
}

/* Bruck's all-gather, in log2(p) exchanges, each of which doubles the parts that a rank holds. MPI_Iallgather builds a
 * schedule for every call, which costs more than the messages here, and MPI_Allgather cannot yield. */
static void start_gather_step(rank_team *me, size_t gathered_parts, size_t length) {
    const team *self = &me->base;
    size_t bytes = min_size(gathered_parts, (size_t)self->size - gathered_parts) * length * sizeof(word);
    start_receive(me, GATHER_TAG, team_neighbour(self, (int)gathered_parts), me->rotated + gathered_parts * length,
                  bytes, &me->gather_receive);
    start_send(me, GATHER_TAG, team_neighbour(self, -(int)gathered_parts), me->rotated, bytes, &me->gather_send);
}

static void rank_gather_start(team *self, word *all, const word *mine, size_t length) {
    (void)all;
    words_copy(ranks_of(self)->rotated, mine, length);
    start_gather_step(ranks_of(self), 1, length);
}

static void rank_gather_finish(team *self, word *all, size_t length) {
    rank_team *me = ranks_of(self);
    size_t p = (size_t)self->size;
    for (size_t gathered_parts = 1; gathered_parts < p; gathered_parts *= 2) {
        if (gathered_parts > 1) start_gather_step(me, gathered_parts, length);
        await(self, &me->gather_receive, IMBALANCE);
        await(self, &me->gather_send, COMMUNICATING);
    }
    size_t before_me = (size_t)self->rank * length;
    words_copy(all + before_me, me->rotated, p * length - before_me);
    words_copy(all, me->rotated + (p * length - before_me), before_me);
    rank_end_round(self);
}

static bool is_beside(const rank_team *me, int worker) {
    return worker >= me->beside.first && worker < me->beside.first + me->beside.count;
}

/* Sends one message for each part that is not empty. MPI_Ialltoallv builds a schedule for every call. */
static void rank_exchange(team *self, alltoall *parts, bool is_return) {
    enum { AT_ONCE = 32 };
    const rank_team *me = ranks_of(self);
    const parted *out = is_return ? &parts->received : &parts->sent;
    const parted *in = is_return ? &parts->sent : &parts->received;
    for (int sender = 0; sender < self->size; sender++)
        if (!is_beside(me, sender))
            parts->arrived[sender] = (char *)parts->received.base + parts->received.starts[sender];
    if (self->waits_in_runtime) {
        MPI_Alltoallv(out->base, out->lengths, out->starts, MPI_BYTE, in->base, in->lengths, in->starts, MPI_BYTE,
                      me->comm);
        return;
    }
    MPI_Request requests[2 * AT_ONCE];
    size_t started = 0;
    for (int step = 1; step < self->size; step++) {
        int from = team_neighbour(self, -step);
        int to = team_neighbour(self, step);
        if (!is_beside(me, from) && in->lengths[from])
            start_receive(me, ALLTOALL_TAG, from, (char *)in->base + in->starts[from], (size_t)in->lengths[from],
                          &requests[started++]);
        if (!is_beside(me, to) && out->lengths[to])
            start_send(me, ALLTOALL_TAG, to, (char *)out->base + out->starts[to], (size_t)out->lengths[to],
                       &requests[started++]);
        if (step % AT_ONCE && step + 1 < self->size) continue;
        while (started) await(self, &requests[--started], COMMUNICATING); /* MPI copies while it is polled */
    }
}

static void rank_broadcast(team *self, void *data, size_t bytes) {
    if (self->waits_in_runtime) {
        MPI_Bcast(data, (int)bytes, MPI_BYTE, 0, ranks_of(self)->comm);
        return;
    }
    MPI_Request request = MPI_REQUEST_NULL;
    await_turn(ranks_of(self));
    MPI_Ibcast(data, (int)bytes, MPI_BYTE, 0, ranks_of(self)->comm, &request);
    end_turn(ranks_of(self));
    await(self, &request, WAITING);
}

static uint64_t rank_allreduce_max(team *self, uint64_t mine) {
    uint64_t greatest = 0;
    if (self->waits_in_runtime) { /* SimGrid's non-blocking version sends p^2 messages */
        MPI_Allreduce(&mine, &greatest, 1, MPI_UINT64_T, MPI_MAX, ranks_of(self)->comm);
        return greatest;
    }
    MPI_Request request = MPI_REQUEST_NULL;
    await_turn(ranks_of(self));
    MPI_Iallreduce(&mine, &greatest, 1, MPI_UINT64_T, MPI_MAX, ranks_of(self)->comm, &request);
    end_turn(ranks_of(self));
    await(self, &request, WAITING);
    return greatest;
}

static bool rank_agree(team *self, bool vote) { return !rank_allreduce_max(self, !vote); }

/* No message is in flight between rounds, so two teams can share their tags. */
static team *rank_duplicate(team *self, pool *memory) {
    rank_team *copy = pool_bytes(memory, sizeof *copy);
    *copy = rank_team_like(ranks_of(self));
    return (team *)copy;
}

static void rank_release(team *copy) { pool_free(&ranks_of(copy)->memory); }

static const team_transport message_transport = {.reserve = rank_reserve,
                                                 .send = rank_send,
                                                 .receive = rank_receive,
                                                 .progress = rank_progress,
                                                 .gather_start = rank_gather_start,
                                                 .gather_finish = rank_gather_finish,
                                                 .end_round = rank_end_round,
                                                 .exchange = rank_exchange,
                                                 .broadcast = rank_broadcast,
                                                 .agree = rank_agree,
                                                 .allreduce_max = rank_allreduce_max,
                                                 .duplicate = rank_duplicate,
                                                 .release = rank_release,
                                                 .message_cost = RANK_MESSAGE_COST};

rank_team rank_team_of(MPI_Comm comm) {
    team ranks = {.transport = &message_transport};
    MPI_Comm_rank(comm, &ranks.rank);
    MPI_Comm_size(comm, &ranks.size);
    ranks.means = ranks.size > 1 ? THROUGH_MESSAGES : 0;
    ranks.hops.from_leader = (unsigned)ranks.rank;
    ranks.hops.collective = bit_length((uint64_t)ranks.size - 1);
    return (rank_team){ranks, comm, .threads = 1, .beside = {ranks.rank, 1}};
}

rank_team rank_team_like(const rank_team *other) {
    rank_team copy = {other->base, other->comm, other->threads, other->takes_turns, .beside = other->beside};
    copy.base.reserved = (traffic){0};
    return copy;
}
