/* The transport through shared memory. Every buffer has one writer, who announces how far it is valid in a
 * counter that only grows, with release and acquire. A buffer is reused only after the end of a round has shown
 * that its readers are done. */
#include "team/shared_memory.h"

#include <assert.h>
#include <stdatomic.h>

#include "team/lines.h"
#include "team/waiter.h"

typedef struct {
    _Alignas(CACHE_SPAN) _Atomic uint64_t value;
} counter;

/* What others read of a worker. Places are offsets in the region. */
typedef struct {
    counter sent[CHANNEL_COUNT]; /* words, over all rounds. By number: the round, above the words in it */
    counter exposed[2];          /* these alternate, since a worker can be one all-to-all ahead of its readers */
    _Alignas(CACHE_SPAN) uint64_t stream[CHANNEL_COUNT];
    uint64_t contribution[2]; /* and so do these */
    uint64_t offered;         /* to team_allreduce_max */
} outbox;

struct team_state {
    counter arrivals; /* at the current vote: votes in the low half, objections in the high half */
    counter verdict;  /* twice the votes held, plus one if the last was carried */
    _Alignas(CACHE_SPAN) uint64_t announced;
    outbox boxes[]; /* in a region, a buffer for broadcasts follows them */
};

#define ONE_OBJECTION ((uint64_t)1 << 32)

enum { BROADCAST_BYTES = 16384 };

/* A worker's messages by number share one stream. Each starts with these words, so that others can skip it. */
enum { ADDRESSEE, LENGTH, HEADER_WORDS };

typedef struct {
    uint64_t total;  /* words so far, over all rounds */
    uint64_t known;  /* a reader's last sight of the writer's counter */
    size_t position; /* in this round's stream */
} cursor;

typedef struct {
    team base;
    team_state *shared;
    const region *within;
    team *outer; /* that it is a part of, or NULL */
    int first;   /* its leader's number there */
    cursor writing[CHANNEL_COUNT], reading[BY_NUMBER];
    uint64_t *scanned; /* by sender: how far it has read that one's messages by number, in the form of its counter */
    uint64_t gathers, votes, alltoalls;
    uint32_t round;
    pool memory;
} member;

static word *words_at(const member *me, uint64_t offset) { return region_at(me->within, offset); }

static void pause_for(const team *self, waiter *wait) {
    team *outer = ((const member *)self)->outer;
    if (outer) outer->transport->progress(outer);
    waiter_pause(wait);
}

static uint64_t await(const team *self, counter *watched, uint64_t wanted, activity charged) {
    waiter wait = waiter_for(self->account, charged);
    uint64_t seen = 0;
    while ((seen = atomic_load_explicit(&watched->value, memory_order_acquire)) < wanted) pause_for(self, &wait);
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

static size_t stream_words(const team *self, int way) {
    if (way == BY_NUMBER) return (1 + HEADER_WORDS) * self->reserved.numbered;
    return way != FROM_LEADER || team_leads(self) ? self->reserved.channel : 0;
}

static size_t in_whole_spans(size_t words) { return round_up(words + 1, CACHE_SPAN / sizeof(word)); }

static size_t contribution_words(const team *self) {
    return in_whole_spans(lines_for(self->reserved.gather) * LINE_WORDS);
}

static bool member_reserve(team *self) {
    member *me = (member *)self;
    outbox *box = &me->shared->boxes[self->rank];
    pool_free(&me->memory);
    size_t total = 2 * contribution_words(self);
    for (int way = 0; way < CHANNEL_COUNT; way++) total += in_whole_spans(stream_words(self, way));
    word *next = region_allocate(me->within, &me->memory, total * sizeof(word));
    if (!next) return false;
    for (int way = 0; way < CHANNEL_COUNT; way++) {
        box->stream[way] = region_offset(me->within, next);
        next += in_whole_spans(stream_words(self, way));
    }
    box->contribution[0] = region_offset(me->within, next);
    box->contribution[1] = region_offset(me->within, next + contribution_words(self));
    if (self->reserved.numbered) me->scanned = pool_bytes(&me->memory, (size_t)self->size * sizeof *me->scanned);
    return !me->memory.failed && stream_words(self, BY_NUMBER) <= UINT32_MAX;
}

static uint64_t start_of_round(const member *me) { return (uint64_t)me->round << 32; }

static void send_by_number(member *me, int peer, const word *data, size_t length) {
    outbox *box = &me->shared->boxes[me->base.rank];
    size_t *position = &me->writing[BY_NUMBER].position;
    assert(*position + HEADER_WORDS + length <= stream_words(&me->base, BY_NUMBER));
    word *message = words_at(me, box->stream[BY_NUMBER]) + *position;
    message[ADDRESSEE] = (word)peer;
    message[LENGTH] = (word)length;
    words_copy(message + HEADER_WORDS, data, length);
    *position += HEADER_WORDS + length;
    announce(&box->sent[BY_NUMBER], start_of_round(me) + *position);
}

/* Says whether a worker has sent more by number in this round than has been scanned. */
static bool has_sent_more(const member *me, outbox *box, uint64_t scanned) {
    uint64_t sent = atomic_load_explicit(&box->sent[BY_NUMBER].value, memory_order_acquire);
    return sent >> 32 == me->round && sent > scanned;
}

/* Skips the peer's messages to other workers, up to the next one for this worker. */
static void receive_by_number(member *me, int peer, word *data, size_t length) {
    outbox *box = &me->shared->boxes[peer];
    uint64_t *scanned = &me->scanned[peer];
    if (*scanned >> 32 != me->round) *scanned = start_of_round(me);
    for (bool is_mine = false; !is_mine;) {
        waiter wait = waiter_for(me->base.account, WAITING);
        while (!has_sent_more(me, box, *scanned)) pause_for(&me->base, &wait);
        waiter_done(&wait);
        const word *message = words_at(me, box->stream[BY_NUMBER]) + (uint32_t)*scanned;
        *scanned += HEADER_WORDS + message[LENGTH];
        is_mine = message[ADDRESSEE] == (word)me->base.rank;
        if (is_mine) words_copy(data, message + HEADER_WORDS, min_size(length, (size_t)message[LENGTH]));
    }
}

static void member_send(team *self, channel way, int peer, const word *data, size_t length) {
    member *me = (member *)self;
    if (way == BY_NUMBER) {
        send_by_number(me, peer, data, length);
        return;
    }
    outbox *box = &me->shared->boxes[self->rank];
    word *stream = words_at(me, box->stream[way]);
    cursor *at = &me->writing[way];
    size_t room = self->reserved.channel;
    assert(at->position + length <= room);
    words_copy(stream + at->position, data, length);
    at->position += length;
    at->total += length;
    announce(&box->sent[way], at->total);
    size_t next_line = min_size(round_up(at->position, LINE_WORDS), room);
    fetch_for_writing(stream + next_line, min_size(length, room - next_line));
}

static void member_receive(team *self, channel way, int peer, word *data, size_t length) {
    member *me = (member *)self;
    if (way == BY_NUMBER) {
        receive_by_number(me, peer, data, length);
        return;
    }
    int sender = way == FROM_LEADER ? 0 : team_neighbour(self, -ring_step(way));
    outbox *box = &me->shared->boxes[sender];
    cursor *at = &me->reading[way];
    const word *message = words_at(me, box->stream[way]) + at->position;
    at->total += length;
    fetch_for_reading(message, length);
    if (at->known < at->total) at->known = await(self, &box->sent[way], at->total, WAITING);
    words_copy(data, message, length);
    at->position += length;
}

static void member_end_round(team *self) {
    member *me = (member *)self;
    for (int way = 0; way < BY_NUMBER; way++) me->writing[way].position = me->reading[way].position = 0;
    me->writing[BY_NUMBER].position = 0;
    me->round++;
}

static line *contribution_of(const member *me, int worker, uint64_t gather) {
    return region_at(me->within, me->shared->boxes[worker].contribution[gather % 2]);
}

static void member_gather_start(team *self, word *all, const word *mine, size_t length) {
    member *me = (member *)self;
    me->gathers++;
    lines_write(contribution_of(me, self->rank, me->gathers), me->gathers, mine, length);
    words_copy(all + (size_t)self->rank * length, mine, length);
}

static void member_gather_finish(team *self, word *all, size_t length) {
    member *me = (member *)self;
    for (int step = 1; step < self->size; step++) {
        int other = self->rank + step;
        if (other >= self->size) other -= self->size; /* which is quicker than a division */
        const line *theirs = contribution_of(me, other, me->gathers);
        waiter wait = waiter_for(self->account, IMBALANCE);
        size_t done = 0;
        for (;;) {
            done = lines_read(all + (size_t)other * length, length, done, theirs, me->gathers);
            if (done >= length) break;
            pause_for(self, &wait);
        }
        waiter_done(&wait);
    }
    fetch_for_writing(contribution_of(me, self->rank, me->gathers + 1)->words, lines_for(length) * LINE_WORDS);
    member_end_round(self);
}

/* This is a barrier too. Each worker adds its ballot to one counter, and the last to arrive announces the verdict. */
static bool member_agree(team *self, bool vote) {
    member *me = (member *)self;
    team_state *shared = me->shared;
    uint64_t decided = 2 * ++me->votes;
    uint64_t ballot = vote ? 1 : 1 + ONE_OBJECTION;
    uint64_t tally = atomic_fetch_add_explicit(&shared->arrivals.value, ballot, memory_order_acq_rel) + ballot;
    if ((uint32_t)tally == (uint32_t)self->size) {
        atomic_store_explicit(&shared->arrivals.value, 0, memory_order_relaxed);
        announce(&shared->verdict, tally < ONE_OBJECTION ? decided + 1 : decided);
    }
    return await(self, &shared->verdict, decided, WAITING) % 2;
}

static void member_broadcast(team *self, void *data, size_t bytes) {
    member *me = (member *)self;
    team_state *shared = me->shared;
    size_t most = me->within ? BROADCAST_BYTES : bytes; /* only threads can read the leader's own copy */
    for (size_t done = 0; done < bytes; done += most) {
        size_t piece = min_size(most, bytes - done);
        if (team_leads(self)) {
            void *source = data;
            if (me->within) {
                source = shared->boxes + self->size;
                memcpy(source, (char *)data + done, piece);
            }
            shared->announced = region_offset(me->within, source);
        }
        member_agree(self, true);
        if (!team_leads(self)) memcpy((char *)data + done, region_at(me->within, shared->announced), piece);
        member_agree(self, true);
    }
}

static uint64_t member_allreduce_max(team *self, uint64_t mine) {
    outbox *boxes = ((member *)self)->shared->boxes;
    boxes[self->rank].offered = mine;
    member_agree(self, true);
    for (int t = 0; t < self->size; t++) mine = boxes[t].offered > mine ? boxes[t].offered : mine;
    member_agree(self, true);
    return mine;
}

/* Nothing is copied: a receiver works on the sender's own memory. */
static void member_exchange(team *self, alltoall *parts, bool is_return) {
    member *me = (member *)self;
    if (is_return) {
        member_agree(self, true);
        return;
    }
    outbox *boxes = me->shared->boxes;
    size_t turn = ++me->alltoalls % 2;
    _Atomic uint64_t *published = &boxes[self->rank].exposed[turn].value;
    uint64_t offset = region_offset(me->within, parts->sent.base);
    if (*published != offset) *published = offset; /* a needless write would cost its readers a miss */
    member_agree(self, true);
    for (int sender = 0; sender < self->size; sender++) {
        int number = me->first + sender;
        if (sender != self->rank && parts->received.lengths[number])
            parts->arrived[number] =
                (char *)region_at(me->within, boxes[sender].exposed[turn].value) + parts->origins[number];
    }
}

static void *member_allocate(team *self, pool *memory, size_t bytes) {
    return region_allocate(((member *)self)->within, memory, bytes);
}

static size_t team_state_bytes(int members) { return sizeof(team_state) + (size_t)members * sizeof(outbox); }

static team *join(team *others, const region *within, pool *memory) {
    member *joined = pool_bytes(memory, sizeof *joined);
    size_t bytes = team_state_bytes(others->size) + (within ? BROADCAST_BYTES : 0);
    void *shared = region_allocate(within, memory, team_leads(others) ? bytes : 0);
    uint64_t offset = shared ? region_offset(within, shared) : 0;
    team_broadcast(others, &offset, sizeof offset);
    if (!joined || !offset) return NULL;
    *joined = (member){.shared = region_at(within, offset), .within = within};
    return &joined->base;
}

static team *member_duplicate(team *self, pool *memory) { return join(self, ((member *)self)->within, memory); }

static void member_release(team *copy) { pool_free(&((member *)copy)->memory); }

static const team_transport shared_memory_transport = {.reserve = member_reserve,
                                                       .send = member_send,
                                                       .receive = member_receive,
                                                       .gather_start = member_gather_start,
                                                       .gather_finish = member_gather_finish,
                                                       .end_round = member_end_round,
                                                       .allocate = member_allocate,
                                                       .exchange = member_exchange,
                                                       .broadcast = member_broadcast,
                                                       .agree = member_agree,
                                                       .allreduce_max = member_allreduce_max,
                                                       .duplicate = member_duplicate,
                                                       .release = member_release,
                                                       .message_cost = 128};

team_state *team_state_make(pool *memory, int members) { return pool_bytes(memory, team_state_bytes(members)); }

static team place_in_team(int rank, int size, int thread, unsigned means) {
    return (team){rank, size, thread, size > 1 ? means : 0, &shared_memory_transport, .hops = {1, 1}};
}

team *shared_memory_team(team *others, const region *within, pool *memory) {
    team *joined = join(others, within, memory);
    if (!team_agree(others, joined != NULL) || !joined) return NULL;
    *joined = place_in_team(others->rank, others->size, others->thread, THROUGH_WINDOW);
    return joined;
}

void shared_memory_nest(team *inner, team *outer, int first) {
    ((member *)inner)->outer = outer;
    ((member *)inner)->first = first;
}

void shared_memory_run(team_state *shared, int rank, int size, team_body *body, void *argument) {
    member me = {.base = place_in_team(rank, size, rank, THROUGH_MEMORY), .shared = shared};
    body(&me.base, argument);
    me.base.account = NULL;
    me.outer = NULL;
    team_barrier(&me.base);
    pool_free(&me.memory);
}
