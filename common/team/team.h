/* A team: p workers that run the same code and talk through a small transport. Shared memory, messages and a mix of the
 * two each implement the transport, so a scheme is written once and runs on all.
 *
 * A message goes along a channel of the ring, or to a worker by its number. Traffic comes in rounds, and team_gather or
 * team_barrier ends a round. Within a round:
 *  - a worker sends at most the reserved number of words on each channel, and by number;
 *  - a send copies its words and never waits for the receiver;
 *  - each message is received, with the length that it was sent with;
 *  - those on one channel are received in order, and so are those from one worker by number. */
#pragma once

#include "base/pool.h"
#include "team/profile.h"

typedef enum {
    TO_NEXT,     /* worker t to worker t+1 mod p */
    TO_PREVIOUS, /* worker t to worker t-1 mod p */
    FROM_LEADER, /* worker 0 to all others: read in place in shared memory, and otherwise passed along the ring */
    BY_NUMBER,   /* any worker to another that it names */
    CHANNEL_COUNT
} channel;

/* Returns the way in which a channel's messages go round the ring. */
static inline int ring_step(channel way) { return way == TO_PREVIOUS ? -1 : 1; }

/* An array in p parts. Part t has lengths[t] bytes, from byte starts[t]. */
typedef struct parted {
    void *base;
    int *starts, *lengths;
} parted;

/* One worker's side of an MPI_Alltoallv that copies only where it must. It sends a part of its array to each other
 * worker, and receives one from each. Its own part stays where it is, and has the length 0. */
typedef struct alltoall {
    parted sent;     /* its base is from team_allocate */
    parted received; /* room, for a transport that must copy */
    int *origins;    /* by sender: the start that it has for this worker */
    void **arrived;  /* by sender: where team_alltoall_start has put its part */
} alltoall;

/* The most words of one worker in a round. */
typedef struct traffic {
    size_t channel, numbered, gather;
} traffic;

typedef struct team team;
typedef void team_body(team *self, void *argument);

/* Work that does the same whenever it is started. `start` returns this worker's time. */
typedef struct timed_run {
    void *job;
    uint64_t iterations;
    uint64_t (*start)(const struct timed_run *run);
} timed_run;

/* What a runtime implements. Only called when p > 1. `peer` is the other worker, for BY_NUMBER alone. */
typedef struct team_transport {
    bool (*reserve)(team *self); /* for self->reserved */
    void (*send)(team *self, channel way, int peer, const word *data, size_t length);
    void (*receive)(team *self, channel way, int peer, word *data, size_t length);
    void (*progress)(team *self); /* NULL if messages move by themselves */
    void (*gather_start)(team *self, word *all, const word *mine, size_t length);
    void (*gather_finish)(team *self, word *all, size_t length);
    void (*end_round)(team *self); /* once all workers are known to have received its messages. A gather does that */
    void *(*allocate)(team *self, pool *memory, size_t bytes); /* NULL if any memory will do */
    void (*exchange)(team *self, alltoall *parts, bool is_return);
    void (*broadcast)(team *self, void *data, size_t bytes);
    bool (*agree)(team *self, bool vote);
    uint64_t (*allreduce_max)(team *self, uint64_t mine);
    team *(*duplicate)(team *self, pool *memory); /* NULL, on any worker, if memory runs out */
    void (*release)(team *copy);
    uint64_t (*simulate)(team *self, const timed_run *run); /* from a barrier. NULL unless the transport is simulated */
    size_t message_cost; /* of one message to its sender, in word products: for choosing batch sizes */
} team_transport;

/* What a worker talks to others through. */
enum { THROUGH_MEMORY = 1, THROUGH_WINDOW = 2, THROUGH_MESSAGES = 4 };

struct team {
    int rank, size;
    int thread;     /* within its process */
    unsigned means; /* THROUGH_... */
    const team_transport *transport;
    struct {
        unsigned from_leader, collective;
    } hops;                /* transfers in a row, until this worker has the leader's words or a collective's result */
    profile *account;      /* NULL unless profiling. Those of any threads that this worker forks follow it */
    struct delay *delay;   /* NULL for none */
    bool waits_in_runtime; /* in its blocking calls where it has them, instead of polling */
    traffic reserved;
    struct {
        word *all;
        size_t length;
    } gathering;
    uint64_t jitter; /* if not 0, the seed of random pauses that shake out races in tests */
};

static inline team team_solo(void) { return (team){.size = 1}; }
static inline bool team_leads(const team *self) { return self->rank == 0; }

/* Returns the worker that lies so far round the ring. A negative distance goes back. */
static inline int team_neighbour(const team *self, int distance) {
    return (self->rank + distance + self->size) % self->size;
}

void team_send(team *self, channel way, const word *data, size_t length);
void team_receive(team *self, channel way, word *data, size_t length);

/* As MPI_Bsend and MPI_Recv, with any other worker. */
void team_send_to(team *self, int worker, const word *data, size_t length);
void team_recv_from(team *self, int worker, word *data, size_t length);

/* Call now and then during long computation: MPI only moves queued messages from inside its calls. */
void team_progress(team *self);

/* All workers call the rest together. */

/* The same workers with buffers of their own, as MPI_Comm_dup gives. It outlasts the team that it came from, and is
 * freed with its pool, once no worker uses it and each has released it. NULL on every worker if any lacks the memory.
 */
team *team_duplicate(team *self, pool *memory);
void team_release(team *copy);

/* Between rounds: makes room for later ones. False on every worker if any lacks the memory. A team that reserves
 * nothing by number pays nothing for it. */
bool team_reserve(team *self, traffic most);

/* As MPI_Allgather: all[t * length ...] = worker t's `mine`. Ends a round. */
void team_gather(team *self, word *all, const word *mine, size_t length);

/* The same as MPI_Iallgather and MPI_Wait. Between the two a worker may compute, but neither talk nor use `all`. */
void team_gather_start(team *self, word *all, const word *mine, size_t length);
void team_gather_finish(team *self);

/* Returns once all have called it. Ends a round. */
void team_barrier(team *self);

/* As MPI_Alltoall: block t of `in` = this worker's block of worker t's `out`. It is a round of its own, and reserves
 * for itself. False on every worker if any lacks the memory. */
bool team_alltoall(team *self, void *in, const void *out, size_t block_bytes);

/* Returns zeroed memory that an all-to-all can send from, or NULL if this worker lacks it. */
void *team_allocate(team *self, pool *memory, size_t bytes);

/* Fills parts->arrived. In shared memory a receiver works on the sender's own array. So until every worker has made its
 * next collective call, a sender must leave its parts alone. Needs no reservation. */
void team_alltoall_start(team *self, alltoall *parts);

/* Each sender gets its parts back, as the receivers have changed them. Parts that were only read need no return. */
void team_alltoall_return(team *self, alltoall *parts);

/* Copies worker 0's data to all. It needs no reservation. */
void team_broadcast(team *self, void *data, size_t bytes);

/* Returns once all have voted, and says whether every vote was true. */
bool team_agree(team *self, bool vote);

/* The greatest of every worker's value, outside timed code. */
uint64_t team_allreduce_max(team *self, uint64_t mine);

/* This worker's clock minus the leader's. */
uint64_t team_clock_offset(team *workers);
