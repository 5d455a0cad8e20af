/* The link through shared memory. Every buffer has one writer, who announces how far it is valid in a
 * counter that only grows, with release and acquire. A buffer is reused only after a gather has shown
 * that its readers are done. */
#include "team/shared_memory.h"

#include <assert.h>
#include <stdatomic.h>

#include "number/words.h"
#include "team/waiter.h"

typedef struct {
    _Alignas(CACHE_SPAN) _Atomic uint64_t value;
} counter;

/* What other threads read of a worker. */
typedef struct {
    counter sent[CHANNEL_COUNT]; /* words, over all rounds */
    counter rounds;
    _Alignas(CACHE_SPAN) word *stream[CHANNEL_COUNT];
    word *contribution[2]; /* rounds alternate, since a worker can be one gather ahead of its readers */
    uint64_t offered;      /* to team_greatest */
    const loan *lent[2];   /* these alternate too */
} outbox;

struct commons {
    counter arrivals; /* at the current vote: votes in the low half, objections in the high half */
    counter verdict;  /* twice the votes held, plus one if the last was carried */
    _Alignas(CACHE_SPAN) const void *announced;
    outbox boxes[];
};

typedef struct {
    uint64_t total;  /* words so far, over all rounds */
    uint64_t known;  /* a reader's last sight of the writer's counter */
    size_t position; /* in this round's stream */
} cursor;

typedef struct {
    team base;
    commons *shared;
    cursor writing[CHANNEL_COUNT], reading[CHANNEL_COUNT];
    uint64_t rounds, votes, loans;
    pool memory;
} thread;

static uint64_t await(const team *self, counter *watched, uint64_t wanted, activity charged) {
    waiter wait = waiter_for(self->account, charged);
    uint64_t seen = 0;
    while ((seen = atomic_load_explicit(&watched->value, memory_order_acquire)) < wanted) waiter_pause(&wait);
    waiter_done(&wait);
    return seen;
}

static void announce(counter *target, uint64_t value) {
    atomic_store_explicit(&target->value, value, memory_order_release);
}

/* A line takes up to 300 ns to cross between cores. Asking early lets the crossings overlap. */
enum { LINE_WORDS = 64 / sizeof(word), EARLY_WORDS = 32 * LINE_WORDS };

static void fetch_for_reading(const word *data, size_t length) {
    for (size_t j = 0; j < min_size(length, EARLY_WORDS); j += LINE_WORDS) __builtin_prefetch(data + j);
}

static void fetch_for_writing(const word *data, size_t length) {
    for (size_t j = 0; j < min_size(length, EARLY_WORDS); j += LINE_WORDS) {
#ifdef __x86_64__ /* the built-in gives a read unless the build targets a newer CPU */
        __asm__("prefetchw %0" : : "m"(data[j]));
#else
        __builtin_prefetch(data + j, 1);
#endif
    }
}

static bool thread_reserve(team *self, size_t channel_words, size_t gather_words) {
    thread *me = (thread *)self;
    outbox *box = &me->shared->boxes[self->rank];
    pool_free(&me->memory);
    for (int way = 0; way < CHANNEL_COUNT; way++)
        if (way != FROM_LEADER || team_leads(self)) box->stream[way] = pool_words(&me->memory, channel_words);
    for (int i = 0; i < 2; i++) box->contribution[i] = pool_words(&me->memory, gather_words);
    return !me->memory.failed;
}

static void thread_send(team *self, channel way, const word *data, size_t length) {
    thread *me = (thread *)self;
    outbox *box = &me->shared->boxes[self->rank];
    cursor *at = &me->writing[way];
    assert(at->position + length <= self->channel_words);
    words_copy(box->stream[way] + at->position, data, length);
    at->position += length;
    at->total += length;
    announce(&box->sent[way], at->total);
    size_t next_line = min_size(round_up(at->position, LINE_WORDS), self->channel_words);
    fetch_for_writing(box->stream[way] + next_line, min_size(length, self->channel_words - next_line));
}

static void thread_receive(team *self, channel way, word *data, size_t length) {
    thread *me = (thread *)self;
    int step = way == TO_NEXT ? self->size - 1 : 1;
    outbox *box = &me->shared->boxes[way == FROM_LEADER ? 0 : (self->rank + step) % self->size];
    cursor *at = &me->reading[way];
    at->total += length;
    fetch_for_reading(box->stream[way] + at->position, length);
    if (at->known < at->total) at->known = await(self, &box->sent[way], at->total, WAITING);
    words_copy(data, box->stream[way] + at->position, length);
    at->position += length;
}

static void thread_gather(team *self, word *all, const word *mine, size_t length) {
    thread *me = (thread *)self;
    outbox *boxes = me->shared->boxes;
    uint64_t round = ++me->rounds;
    words_copy(boxes[self->rank].contribution[round % 2], mine, length);
    announce(&boxes[self->rank].rounds, round);

    words_copy(all + (size_t)self->rank * length, mine, length);
    for (int step = 1; step < self->size; step++) {
        int other = (self->rank + step) % self->size;
        await(self, &boxes[other].rounds, round, IMBALANCE);
        words_copy(all + (size_t)other * length, boxes[other].contribution[round % 2], length);
    }
    fetch_for_writing(boxes[self->rank].contribution[(round + 1) % 2], length);
    for (int way = 0; way < CHANNEL_COUNT; way++) me->writing[way].position = me->reading[way].position = 0;
}

static bool thread_agree(team *self, bool vote) {
    thread *me = (thread *)self;
    commons *shared = me->shared;
    uint64_t decided = 2 * ++me->votes;
    uint64_t ballot = 1 + ((uint64_t)!vote << 32);
    uint64_t tally = atomic_fetch_add_explicit(&shared->arrivals.value, ballot, memory_order_acq_rel) + ballot;
    if ((uint32_t)tally == (uint32_t)self->size) {
        atomic_store_explicit(&shared->arrivals.value, 0, memory_order_relaxed);
        announce(&shared->verdict, decided + !(tally >> 32));
    }
    return await(self, &shared->verdict, decided, WAITING) % 2;
}

static void thread_broadcast(team *self, void *data, size_t bytes) {
    commons *shared = ((thread *)self)->shared;
    if (team_leads(self)) shared->announced = data;
    thread_agree(self, true);
    if (!team_leads(self)) memcpy(data, shared->announced, bytes);
    thread_agree(self, true);
}

static uint64_t thread_greatest(team *self, uint64_t mine) {
    outbox *boxes = ((thread *)self)->shared->boxes;
    boxes[self->rank].offered = mine;
    thread_agree(self, true);
    for (int t = 0; t < self->size; t++) mine = boxes[t].offered > mine ? boxes[t].offered : mine;
    thread_agree(self, true);
    return mine;
}

/* Nothing is copied: a borrower works on the lender's own memory. */
static void thread_exchange(team *self, loan *parts, bool is_return) {
    thread *me = (thread *)self;
    if (is_return) {
        thread_agree(self, true);
        return;
    }
    outbox *boxes = me->shared->boxes;
    size_t turn = ++me->loans % 2;
    boxes[self->rank].lent[turn] = parts;
    thread_agree(self, true);
    for (int lender = 0; lender < self->size; lender++) {
        if (lender == self->rank || !parts->borrowed.lengths[lender]) continue;
        const loan *theirs = boxes[lender].lent[turn];
        parts->found[lender] = theirs->lent.base + theirs->lent.starts[self->rank];
    }
}

static team *thread_duplicate(team *self, pool *memory) {
    thread *copy = pool_bytes(memory, sizeof *copy);
    void *shared = team_leads(self) ? commons_make(memory, self->size) : NULL;
    thread_broadcast(self, &shared, sizeof shared);
    if (!copy || !shared) return NULL;
    copy->shared = shared;
    return &copy->base;
}

static void thread_release(team *copy) { pool_free(&((thread *)copy)->memory); }

static const team_link shared_memory_link = {.reserve = thread_reserve,
                                             .send = thread_send,
                                             .receive = thread_receive,
                                             .gather = thread_gather,
                                             .exchange = thread_exchange,
                                             .broadcast = thread_broadcast,
                                             .agree = thread_agree,
                                             .greatest = thread_greatest,
                                             .duplicate = thread_duplicate,
                                             .release = thread_release,
                                             .message_cost = 128};

commons *commons_make(pool *memory, int members) {
    return pool_bytes(memory, sizeof(commons) + (size_t)members * sizeof(outbox));
}

void shared_memory_run(commons *shared, int rank, int size, team_body *body, void *argument) {
    thread me = {.base = {.rank = rank, .size = size, .thread = rank, .link = &shared_memory_link, .hops = {1, 1}},
                 .shared = shared};
    body(&me.base, argument);
    me.base.account = NULL;
    team_barrier(&me.base);
    pool_free(&me.memory);
}
