/* A team: p workers that run the same code and talk through a small link. Threads and ranks each
 * implement the link, so a scheme is written once and runs on both.
 *
 * Workers stand in a ring. Traffic comes in rounds, and team_gather ends a round. Within a round:
 *  - a worker puts at most the reserved number of words on each channel;
 *  - a send copies its words and never waits for the receiver;
 *  - each message is received, in order and with the length that it was sent with. */
#pragma once

#include "team/profile.h"

typedef enum {
    TO_NEXT,     /* worker t to worker t+1 mod p */
    TO_PREVIOUS, /* worker t to worker t-1 mod p */
    FROM_LEADER, /* worker 0 to all others: threads read it in place, ranks pass it along the ring */
    CHANNEL_COUNT
} channel;

typedef struct team team;
typedef void team_body(team *self, void *argument);

/* What a runtime implements. Only called when p > 1. */
typedef struct team_link {
    bool (*reserve)(team *self, size_t channel_words, size_t gather_words);
    void (*send)(team *self, channel way, const word *data, size_t length);
    void (*receive)(team *self, channel way, word *data, size_t length);
    void (*progress)(team *self); /* NULL if messages move by themselves */
    void (*gather)(team *self, word *all, const word *mine, size_t length);
    void (*broadcast)(team *self, void *data, size_t bytes);
    bool (*agree)(team *self, bool vote);
    uint64_t (*greatest)(team *self, uint64_t mine);
    size_t message_cost; /* of one message to its sender, in word products: for choosing batch sizes */
    bool relays;         /* the leader's words pass from worker to worker, and a collective takes log p hops */
} team_link;

struct team {
    int rank, size;
    const team_link *link;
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

/* Between rounds: makes room for later ones. False on every worker if any lacks the memory. */
bool team_reserve(team *self, size_t channel_words, size_t gather_words);

/* all[t * length ...] = worker t's `mine`, on every worker. */
void team_gather(team *self, word *all, const word *mine, size_t length);

/* From worker 0. Needs no reservation. */
void team_broadcast(team *self, void *data, size_t bytes);

/* True if every worker votes true. Returns once all have voted. */
bool team_agree(team *self, bool vote);
static inline void team_barrier(team *self) { team_agree(self, true); }

/* The greatest of every worker's value, outside timed code. */
uint64_t team_greatest(team *self, uint64_t mine);

/* team_gather for records of any size, outside timed code. False if memory runs out. */
bool team_gather_bytes(team *self, void *all, const void *mine, size_t bytes);
