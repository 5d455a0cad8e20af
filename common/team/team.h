/* A team: p workers that run the same code and talk through a small link. Threads and ranks each
 * implement the link, so a scheme is written once and runs on both.
 *
 * Workers stand in a ring. Traffic comes in rounds, and team_gather ends a round. Within a round:
 *  - a worker puts at most the reserved number of words on each channel;
 *  - a send copies its words and never waits for the receiver;
 *  - each message is received, in order and with the length that it was sent with. */
#pragma once

#include "base/pool.h"
#include "team/profile.h"

typedef enum {
    TO_NEXT,     /* worker t to worker t+1 mod p */
    TO_PREVIOUS, /* worker t to worker t-1 mod p */
    FROM_LEADER, /* worker 0 to all others: threads read it in place, ranks pass it along the ring */
    CHANNEL_COUNT
} channel;

/* An array in p parts. Part t has lengths[t] values, from base + starts[t]. */
typedef struct parted {
    double *base;
    int *starts, *lengths;
} parted;

/* One worker's side of an exchange between all. It lends a part of its array to each other worker, and borrows one
 * from each. Its own part stays where it is, and has the length 0. */
typedef struct loan {
    parted lent;
    parted borrowed; /* room, for a link that must copy */
    double **found;  /* by lender: where team_borrow has put its part */
} loan;

typedef struct team team;
typedef void team_body(team *self, void *argument);

/* What a runtime implements. Only called when p > 1. */
typedef struct team_link {
    bool (*reserve)(team *self, size_t channel_words, size_t gather_words);
    void (*send)(team *self, channel way, const word *data, size_t length);
    void (*receive)(team *self, channel way, word *data, size_t length);
    void (*progress)(team *self); /* NULL if messages move by themselves */
    void (*gather)(team *self, word *all, const word *mine, size_t length);
    void (*exchange)(team *self, loan *parts, bool is_return); /* NULL for ranks of several threads */
    void (*broadcast)(team *self, void *data, size_t bytes);
    bool (*agree)(team *self, bool vote);
    uint64_t (*greatest)(team *self, uint64_t mine);
    team *(*duplicate)(team *self, pool *memory); /* NULL, on any worker, if memory runs out */
    void (*release)(team *copy);
    size_t message_cost; /* of one message to its sender, in word products: for choosing batch sizes */
} team_link;

struct team {
    int rank, size;
    int thread; /* within its process */
    const team_link *link;
    struct {
        unsigned from_leader, collective;
    } hops;                /* transfers in a row, until this worker has the leader's words or a collective's result */
    profile *account;      /* NULL unless profiling. Those of any threads that this worker forks follow it */
    struct delay *delay;   /* NULL for none */
    bool waits_in_runtime; /* in its blocking calls where it has them, instead of polling */
    size_t channel_words, gather_words; /* reserved so far */
    uint64_t jitter;                    /* if not 0, the seed of random pauses that shake out races in tests */
};

static inline team team_solo(void) { return (team){.size = 1}; }
static inline bool team_leads(const team *self) { return self->rank == 0; }

void team_send(team *self, channel way, const word *data, size_t length);
void team_receive(team *self, channel way, word *data, size_t length);

/* Call now and then during long computation: MPI only moves queued messages from inside its calls. */
void team_progress(team *self);

/* All workers call the rest together. */

/* The same workers with buffers of their own, as MPI_Comm_dup gives. It outlasts the team that it came from, and is
 * freed with its pool, once no worker uses it and each has released it. NULL on every worker if any lacks the memory.
 */
team *team_duplicate(team *self, pool *memory);
void team_release(team *copy);

/* Between rounds: makes room for later ones. False on every worker if any lacks the memory. */
bool team_reserve(team *self, size_t channel_words, size_t gather_words);

/* all[t * length ...] = worker t's `mine`, on every worker. */
void team_gather(team *self, word *all, const word *mine, size_t length);

/* Fills parts->found. Threads work on the lender's own memory, so until every worker has made its next collective call,
 * a lender must leave both its parts and its `loan` alone. Needs no reservation. */
void team_borrow(team *self, loan *parts);

/* Each lender gets its parts back, as the borrowers have changed them. A loan that was only read needs no return. */
void team_return(team *self, loan *parts);

/* From worker 0. Needs no reservation. */
void team_broadcast(team *self, void *data, size_t bytes);

/* True if every worker votes true. Returns once all have voted. */
bool team_agree(team *self, bool vote);
static inline void team_barrier(team *self) { team_agree(self, true); }

/* The greatest of every worker's value, outside timed code. */
uint64_t team_greatest(team *self, uint64_t mine);

/* team_gather for records of any size, outside timed code. False if memory runs out. */
bool team_gather_bytes(team *self, void *all, const void *mine, size_t bytes);
