/* A link made of the other two. With T threads a rank, thread t of rank r is worker rT + t. Neighbours in a rank talk
 * through its memory, and only the threads at its two ends use MPI. A collective is done first within each rank, and
 * then between ranks by their first threads, while the others wait. */
#include "hybrid_team.h"

#include "crew.h"
#include "rank_team.h"
#include "team/shared_memory.h"

typedef struct {
    team base;
    team *threads; /* of this rank */
    rank_team ranks;
    word *of_rank; /* the rank's part of a gather */
    pool memory;
} hybrid;

/* Both links charge their waiting to this worker. */
static hybrid *hybrid_of(team *self) {
    hybrid *me = (hybrid *)self;
    me->threads->account = me->ranks.base.account = self->account;
    return me;
}

static bool is_first(const hybrid *me) { return team_leads(me->threads); }
static bool is_last(const hybrid *me) { return me->threads->rank + 1 == me->threads->size; }

static bool hybrid_reserve(team *self, size_t channel_words, size_t gather_words) {
    hybrid *me = hybrid_of(self);
    size_t rank_words = (size_t)me->threads->size * gather_words;
    pool_free(&me->memory);
    me->of_rank = pool_words(&me->memory, rank_words);
    bool reserved = team_reserve(me->threads, channel_words, gather_words) && !me->memory.failed;
    return (!is_first(me) || team_reserve(&me->ranks.base, channel_words, rank_words)) && reserved;
}

static void hybrid_send(team *self, channel way, const word *data, size_t length) {
    hybrid *me = hybrid_of(self);
    bool leaves_rank = way == TO_NEXT ? is_last(me) : is_first(me);
    if (!leaves_rank || way == FROM_LEADER) team_send(me->threads, way, data, length);
    if (leaves_rank) team_send(&me->ranks.base, way, data, length);
}

static void hybrid_receive(team *self, channel way, word *data, size_t length) {
    hybrid *me = hybrid_of(self);
    bool enters_rank = way == TO_PREVIOUS ? is_last(me) : is_first(me);
    team_receive(enters_rank ? &me->ranks.base : me->threads, way, data, length);
    if (enters_rank && way == FROM_LEADER) team_send(me->threads, way, data, length);
}

static void hybrid_progress(team *self) {
    hybrid *me = hybrid_of(self);
    if (is_first(me) || is_last(me)) team_progress(&me->ranks.base);
}

static void hybrid_gather(team *self, word *all, const word *mine, size_t length) {
    hybrid *me = hybrid_of(self);
    team_gather(me->threads, me->of_rank, mine, length);
    if (is_first(me)) team_gather(&me->ranks.base, all, me->of_rank, (size_t)me->threads->size * length);
    team_broadcast(me->threads, all, (size_t)self->size * length * sizeof *all);
}

static void hybrid_broadcast(team *self, void *data, size_t bytes) {
    hybrid *me = hybrid_of(self);
    team_barrier(me->threads); /* the last thread has left MPI */
    if (is_first(me)) team_broadcast(&me->ranks.base, data, bytes);
    team_broadcast(me->threads, data, bytes);
}

static bool hybrid_agree(team *self, bool vote) {
    hybrid *me = hybrid_of(self);
    vote = team_agree(me->threads, vote);
    return team_agree(me->threads, !is_first(me) || team_agree(&me->ranks.base, vote));
}

static uint64_t hybrid_greatest(team *self, uint64_t mine) {
    hybrid *me = hybrid_of(self);
    mine = team_greatest(me->threads, mine);
    return team_greatest(me->threads, is_first(me) ? team_greatest(&me->ranks.base, mine) : 0);
}

static team *hybrid_duplicate(team *self, pool *memory) {
    hybrid *me = hybrid_of(self);
    hybrid *copy = pool_bytes(memory, sizeof *copy);
    team *threads = team_duplicate(me->threads, memory);
    void *post = is_first(me) ? pool_bytes(memory, sizeof(post_office)) : NULL;
    if (post) ((post_office *)post)->is_shared = true;
    team_broadcast(me->threads, &post, sizeof post);
    if (!copy || !threads || !post) return NULL;
    *copy = (hybrid){.threads = threads, .ranks = {me->ranks.base, post}};
    copy->ranks.base.channel_words = copy->ranks.base.gather_words = 0;
    return &copy->base;
}

static void hybrid_release(team *copy) {
    hybrid *me = (hybrid *)copy;
    if (is_first(me)) team_release(&me->ranks.base);
    team_release(me->threads);
    pool_free(&me->memory);
}

static const team_link hybrid_link = {.reserve = hybrid_reserve,
                                      .send = hybrid_send,
                                      .receive = hybrid_receive,
                                      .progress = hybrid_progress,
                                      .gather = hybrid_gather,
                                      .broadcast = hybrid_broadcast,
                                      .agree = hybrid_agree,
                                      .greatest = hybrid_greatest,
                                      .duplicate = hybrid_duplicate,
                                      .release = hybrid_release,
                                      .message_cost = RANK_MESSAGE_COST};

typedef struct {
    int threads;
    commons *shared;
    rank_team ranks;
    team_body *body;
    void *argument;
} assignment;

static void join_ranks(team *threads, void *argument) {
    const assignment *given = argument;
    const team *ranks = &given->ranks.base;
    if (ranks->size == 1) {
        given->body(threads, given->argument);
        return;
    }
    hybrid me = {.base = {.rank = ranks->rank * threads->size + threads->rank,
                          .size = ranks->size * threads->size,
                          .thread = threads->rank,
                          .link = &hybrid_link,
                          .hops = {ranks->hops.from_leader + !team_leads(threads), 1 + ranks->hops.collective + 1}},
                 .threads = threads,
                 .ranks = given->ranks};
    given->body(&me.base, given->argument);
    pool_free(&me.memory);
}

static void join_threads(int thread, void *argument) {
    const assignment *given = argument;
    shared_memory_run(given->shared, thread, given->threads, join_ranks, argument);
}

bool hybrid_team_run(int threads, team_body *body, void *argument) {
    pool memory = {0};
    post_office post = {.is_shared = true};
    assignment given = {threads, commons_make(&memory, threads), rank_team_at(&post), body, argument};
    bool ready = team_agree(&given.ranks.base, given.shared != NULL);
    if (ready) crew_run(join_threads, &given);
    pool_free(&post.memory);
    pool_free(&memory);
    return ready;
}
