/* The link as two-sided MPI messages. Every send is non-blocking, so nothing relies on the library's
 * buffering, and a waiting rank can yield its core. A channel is a tag: messages between two ranks
 * with one tag never overtake each other. */
#include "rank_team.h"

#include <assert.h>
#include <limits.h>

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

/* Threads that share a post office take turns in MPI, by ticket. One that polls could starve the other of a mutex. */
static void await_turn(post_office *post) {
    if (!post->is_shared) return;
    unsigned ticket = atomic_fetch_add_explicit(&post->tickets, 1, memory_order_relaxed);
    waiter wait = waiter_for(NULL, WAITING);
    while (atomic_load_explicit(&post->served, memory_order_acquire) != ticket) waiter_pause(&wait);
}

static void end_turn(post_office *post) {
    if (post->is_shared) atomic_fetch_add_explicit(&post->served, 1, memory_order_release);
}

static post_office *post_of(const team *self) { return ((const rank_team *)self)->post; }

static int neighbour(const team *self, int distance) { return (self->rank + distance + self->size) % self->size; }

static bool completed(MPI_Request *request) {
    int done = 0;
    MPI_Test(request, &done, MPI_STATUS_IGNORE);
    return done;
}

static bool poll_in_turn(post_office *post, MPI_Request *request) {
    await_turn(post);
    bool done = completed(request);
    end_turn(post);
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
    while (!poll_in_turn(post_of(self), request)) waiter_pause(&wait);
    waiter_done(&wait);
}

static bool rank_reserve(team *self, size_t channel_words, size_t gather_words) {
    post_office *post = post_of(self);
    pool_free(&post->memory);
    if ((uint64_t)self->size * gather_words > INT_MAX) return false; /* MPI counts in int */
    post->outgoing_room = CHANNEL_COUNT * channel_words;
    post->outgoing = pool_words(&post->memory, post->outgoing_room);
    post->sends = pool_bytes(&post->memory, post->outgoing_room * sizeof(MPI_Request));
    post->rotated = pool_words(&post->memory, (size_t)self->size * gather_words);
    return !post->memory.failed;
}

static void rank_progress(team *self) {
    post_office *post = post_of(self);
    if (self->waits_in_runtime) return; /* that never polls */
    await_turn(post);
    while (post->sends_completed < post->sends_started && completed(&post->sends[post->sends_completed]))
        post->sends_completed++;
    end_turn(post);
}

static void rank_send(team *self, channel way, const word *data, size_t length) {
    post_office *post = post_of(self);
    await_turn(post);
    assert(post->outgoing_used + length <= post->outgoing_room);
    word *copy = post->outgoing + post->outgoing_used;
    words_copy(copy, data, length);
    post->outgoing_used += length;
    START_SEND(copy, (int)length, MPI_WORD, neighbour(self, way == TO_PREVIOUS ? -1 : 1), (int)way, MPI_COMM_WORLD,
               &post->sends[post->sends_started++]);
    end_turn(post);
    rank_progress(self);
}

static void rank_receive(team *self, channel way, word *data, size_t length) {
    int source = neighbour(self, way == TO_PREVIOUS ? 1 : -1);
    if (self->waits_in_runtime && !self->account) { /* a simulator charges for every call */
        MPI_Recv(data, (int)length, MPI_WORD, source, (int)way, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else {
        MPI_Request request = MPI_REQUEST_NULL;
        await_turn(post_of(self));
        MPI_Irecv(data, (int)length, MPI_WORD, source, (int)way, MPI_COMM_WORLD, &request);
        end_turn(post_of(self));
        await(self, &request, WAITING);
    }
    if (way == FROM_LEADER && self->rank + 1 < self->size) rank_send(self, way, data, length);
}

/* Bruck's all-gather, in log2(p) exchanges. MPI_Iallgather builds a schedule for every call, which costs
 * more than the messages here, and MPI_Allgather cannot yield. */
static void rank_gather(team *self, word *all, const word *mine, size_t length) {
    post_office *post = post_of(self);
    size_t p = (size_t)self->size;
    words_copy(post->rotated, mine, length);
    for (size_t held = 1; held < p; held *= 2) {
        int count = (int)(min_size(held, p - held) * length);
        MPI_Request receive = MPI_REQUEST_NULL;
        MPI_Request send = MPI_REQUEST_NULL;
        MPI_Irecv(post->rotated + held * length, count, MPI_WORD, neighbour(self, (int)held), GATHER_TAG,
                  MPI_COMM_WORLD, &receive);
        START_SEND(post->rotated, count, MPI_WORD, neighbour(self, -(int)held), GATHER_TAG, MPI_COMM_WORLD, &send);
        await(self, &receive, IMBALANCE);
        await(self, &send, COMMUNICATING);
    }
    size_t before_me = (size_t)self->rank * length;
    words_copy(all + before_me, post->rotated, p * length - before_me);
    words_copy(all, post->rotated + (p * length - before_me), before_me);

    while (post->sends_completed < post->sends_started)
        await(self, &post->sends[post->sends_completed++], COMMUNICATING);
    post->outgoing_used = post->sends_started = post->sends_completed = 0;
}

static void rank_exchange(team *self, loan *parts, bool is_return) {
    const parted *from = is_return ? &parts->borrowed : &parts->lent;
    const parted *to = is_return ? &parts->lent : &parts->borrowed;
    for (int lender = 0; lender < self->size; lender++)
        if (lender != self->rank) parts->found[lender] = parts->borrowed.base + parts->borrowed.starts[lender];
    if (self->waits_in_runtime) {
        MPI_Alltoallv(from->base, from->lengths, from->starts, MPI_DOUBLE, to->base, to->lengths, to->starts,
                      MPI_DOUBLE, MPI_COMM_WORLD);
        return;
    }
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ialltoallv(from->base, from->lengths, from->starts, MPI_DOUBLE, to->base, to->lengths, to->starts, MPI_DOUBLE,
                   MPI_COMM_WORLD, &request);
    await(self, &request, COMMUNICATING); /* MPI copies the parts while it is polled */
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

/* No message is in flight between rounds, so two teams can share their tags. */
static team *rank_duplicate(team *self, pool *memory) {
    (void)self;
    rank_team *copy = pool_bytes(memory, sizeof *copy);
    if (copy) copy->post = pool_bytes(memory, sizeof *copy->post);
    return copy && copy->post ? &copy->base : NULL;
}

static void rank_release(team *copy) { pool_free(&post_of(copy)->memory); }

static const team_link message_link = {.reserve = rank_reserve,
                                       .send = rank_send,
                                       .receive = rank_receive,
                                       .progress = rank_progress,
                                       .gather = rank_gather,
                                       .exchange = rank_exchange,
                                       .broadcast = rank_broadcast,
                                       .agree = rank_agree,
                                       .greatest = rank_greatest,
                                       .duplicate = rank_duplicate,
                                       .release = rank_release,
                                       .message_cost = RANK_MESSAGE_COST};

rank_team rank_team_at(post_office *post) {
    team ranks = {.link = &message_link};
    MPI_Comm_rank(MPI_COMM_WORLD, &ranks.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks.size);
    ranks.hops.from_leader = (unsigned)ranks.rank;
    ranks.hops.collective = bit_length((uint64_t)ranks.size - 1);
    return (rank_team){ranks, post};
}

void rank_team_run(team_body *body, void *argument) {
    post_office post = {0};
    rank_team me = rank_team_at(&post);
    body(&me.base, argument);
    pool_free(&post.memory);
}
