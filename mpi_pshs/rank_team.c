/* The link as two-sided MPI messages. Every send is non-blocking, so nothing relies on the library's
 * buffering, and a waiting rank can yield its core. A channel is a tag: messages between two ranks
 * with one tag never overtake each other. */
#include "rank_team.h"

#include <assert.h>
#include <limits.h>
#include <mpi.h>

#include "base/pool.h"
#include "number/words.h"
#include "team/waiter.h"

#if WORD_BITS == 64
#define MPI_WORD MPI_UINT64_T
#else
#define MPI_WORD MPI_UINT32_T
#endif

/* The checked build completes no send before its receive has started, as a library without buffers would. */
#ifdef NDEBUG
#define START_SEND MPI_Isend
#else
#define START_SEND MPI_Issend
#endif

enum { GATHER_TAG = CHANNEL_COUNT };

typedef struct {
    team base;
    word *outgoing; /* copies of this round's messages, which MPI owns until their sends complete */
    MPI_Request *sends;
    size_t outgoing_used, sends_started, sends_completed;
    word *rotated; /* a gather in the making */
    pool memory;
} rank;

static int neighbour(const team *self, int distance) { return (self->rank + distance + self->size) % self->size; }

static bool completed(MPI_Request *request) {
    int done = 0;
    MPI_Test(request, &done, MPI_STATUS_IGNORE);
    return done;
}

static void await(const team *self, MPI_Request *request, activity charged) {
    if (self->waits_in_runtime) {
        activity before = profile_switch(self->account, charged);
        MPI_Wait(request, MPI_STATUS_IGNORE);
        profile_switch(self->account, before);
        return;
    }
    waiter wait = waiter_for(self->account, charged);
    while (!completed(request)) waiter_pause(&wait);
    waiter_done(&wait);
}

static bool rank_reserve(team *self, size_t channel_words, size_t gather_words) {
    rank *me = (rank *)self;
    pool_free(&me->memory);
    if ((uint64_t)self->size * gather_words > INT_MAX) return false; /* MPI counts in int */
    me->outgoing = pool_words(&me->memory, CHANNEL_COUNT * channel_words);
    me->sends = pool_bytes(&me->memory, CHANNEL_COUNT * channel_words * sizeof(MPI_Request));
    me->rotated = pool_words(&me->memory, (size_t)self->size * gather_words);
    return !me->memory.failed;
}

static void rank_progress(team *self) {
    rank *me = (rank *)self;
    if (self->waits_in_runtime) return; /* that never polls */
    while (me->sends_completed < me->sends_started && completed(&me->sends[me->sends_completed])) me->sends_completed++;
}

static void rank_send(team *self, channel way, const word *data, size_t length) {
    rank *me = (rank *)self;
    assert(me->outgoing_used + length <= CHANNEL_COUNT * self->channel_words);
    word *copy = me->outgoing + me->outgoing_used;
    words_copy(copy, data, length);
    me->outgoing_used += length;
    START_SEND(copy, (int)length, MPI_WORD, neighbour(self, way == TO_PREVIOUS ? -1 : 1), (int)way, MPI_COMM_WORLD,
               &me->sends[me->sends_started++]);
    rank_progress(self);
}

static void rank_receive(team *self, channel way, word *data, size_t length) {
    int source = neighbour(self, way == TO_PREVIOUS ? 1 : -1);
    if (self->waits_in_runtime && !self->account) { /* a simulator charges for every call */
        MPI_Recv(data, (int)length, MPI_WORD, source, (int)way, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Irecv(data, (int)length, MPI_WORD, source, (int)way, MPI_COMM_WORLD, &request);
        await(self, &request, WAITING);
    }
    if (way == FROM_LEADER && self->rank + 1 < self->size) rank_send(self, way, data, length);
}

/* Bruck's all-gather, in log2(p) exchanges. MPI_Iallgather builds a schedule for every call, which costs
 * more than the messages here, and MPI_Allgather cannot yield. */
static void rank_gather(team *self, word *all, const word *mine, size_t length) {
    rank *me = (rank *)self;
    size_t p = (size_t)self->size;
    words_copy(me->rotated, mine, length);
    for (size_t held = 1; held < p; held *= 2) {
        int count = (int)(min_size(held, p - held) * length);
        MPI_Request receive = MPI_REQUEST_NULL;
        MPI_Request send = MPI_REQUEST_NULL;
        MPI_Irecv(me->rotated + held * length, count, MPI_WORD, neighbour(self, (int)held), GATHER_TAG, MPI_COMM_WORLD,
                  &receive);
        START_SEND(me->rotated, count, MPI_WORD, neighbour(self, -(int)held), GATHER_TAG, MPI_COMM_WORLD, &send);
        await(self, &receive, IMBALANCE);
        await(self, &send, COMMUNICATING);
    }
    size_t before_me = (size_t)self->rank * length;
    words_copy(all + before_me, me->rotated, p * length - before_me);
    words_copy(all, me->rotated + (p * length - before_me), before_me);

    while (me->sends_completed < me->sends_started) await(self, &me->sends[me->sends_completed++], COMMUNICATING);
    me->outgoing_used = me->sends_started = me->sends_completed = 0;
}

static void rank_broadcast(team *self, void *data, size_t bytes) {
    if (self->waits_in_runtime) {
        MPI_Bcast(data, (int)bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
        return;
    }
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibcast(data, (int)bytes, MPI_BYTE, 0, MPI_COMM_WORLD, &request);
    await(self, &request, WAITING);
}

static uint64_t rank_greatest(team *self, uint64_t mine) {
    uint64_t greatest = 0;
    if (self->waits_in_runtime) { /* SimGrid's non-blocking version sends p^2 messages */
        MPI_Allreduce(&mine, &greatest, 1, MPI_UINT64_T, MPI_MAX, MPI_COMM_WORLD);
        return greatest;
    }
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(&mine, &greatest, 1, MPI_UINT64_T, MPI_MAX, MPI_COMM_WORLD, &request);
    await(self, &request, WAITING);
    return greatest;
}

static bool rank_agree(team *self, bool vote) { return !rank_greatest(self, !vote); }

static const team_link message_link = {.reserve = rank_reserve,
                                       .send = rank_send,
                                       .receive = rank_receive,
                                       .progress = rank_progress,
                                       .gather = rank_gather,
                                       .broadcast = rank_broadcast,
                                       .agree = rank_agree,
                                       .greatest = rank_greatest,
                                       .relays = true,
                                       .message_cost = 1000};

void rank_team_run(team_body *body, void *argument) {
    rank me = {.base.link = &message_link};
    MPI_Comm_rank(MPI_COMM_WORLD, &me.base.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &me.base.size);
    body(&me.base, argument);
    pool_free(&me.memory);
}
