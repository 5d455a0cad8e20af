/* A transport made of the other two. A message goes through shared memory if its ends are in one group. A collective is
 * done first within each group, and then between the groups by their first workers, while the others wait. */
#include "mixed_team.h"

#include "number/words.h"
#include "team/shared_memory.h"

typedef struct {
    team base;
    team *inner;
    groups layout;
    rank_team wire;          /* from this worker to any in another group */
    word *of_group, *of_all; /* the parts of a gather, each as long as the widest group's */
    pool memory;
} mixed;

/* Every transport charges its waiting to this worker. */
static mixed *mixed_of(team *self) {
    mixed *me = (mixed *)self;
    me->inner->account = me->wire.base.account = me->layout.leaders.base.account = self->account;
    return me;
}

static bool is_first(const mixed *me) { return team_leads(me->inner); }
static team *leaders_of(mixed *me) { return &me->layout.leaders.base; }

static bool is_inside(const mixed *me, int worker) {
    return worker >= me->layout.first && worker < me->layout.first + me->inner->size;
}

static bool mixed_reserve(team *self) {
    mixed *me = mixed_of(self);
    traffic most = self->reserved;
    size_t group_words = (size_t)me->layout.widest * most.gather;
    pool_free(&me->memory);
    me->of_group = pool_words(&me->memory, group_words);
    if (is_first(me) && me->layout.sizes)
        me->of_all = pool_words(&me->memory, (size_t)leaders_of(me)->size * group_words);
    me->wire.base.reserved = (traffic){.channel = most.channel, .numbered = most.numbered};
    bool has_room = me->wire.base.transport->reserve(&me->wire.base);
    has_room &= team_reserve(me->inner, most);
    if (is_first(me))
        has_room &= team_reserve(leaders_of(me), (traffic){.channel = most.channel, .gather = group_words});
    return has_room;
}

static void mixed_send(team *self, channel way, int peer, const word *data, size_t length) {
    mixed *me = mixed_of(self);
    int to = way == BY_NUMBER ? peer : self->rank + ring_step(way);
    int inner_peer = peer - me->layout.first;
    if (way == FROM_LEADER) {
        team_send(leaders_of(me), way, data, length);
        if (me->inner->size > 1) me->inner->transport->send(me->inner, way, inner_peer, data, length);
    } else if (is_inside(me, to)) {
        me->inner->transport->send(me->inner, way, inner_peer, data, length);
    } else {
        me->wire.base.transport->send(&me->wire.base, way, peer, data, length);
    }
}

static void mixed_receive(team *self, channel way, int peer, word *data, size_t length) {
    mixed *me = mixed_of(self);
    int from = way == BY_NUMBER ? peer : self->rank - ring_step(way);
    if (way == FROM_LEADER && is_first(me)) {
        team_receive(leaders_of(me), way, data, length);
        if (me->inner->size > 1) team_send(me->inner, way, data, length);
    } else if (way == FROM_LEADER || is_inside(me, from)) {
        me->inner->transport->receive(me->inner, way, peer - me->layout.first, data, length);
    } else {
        me->wire.base.transport->receive(&me->wire.base, way, peer, data, length);
    }
}

static void mixed_progress(team *self) {
    mixed *me = (mixed *)self;
    me->wire.base.transport->progress(&me->wire.base);
    me->wire.base.transport->progress(leaders_of(me));
}

static void gather_groups(mixed *me, word *all, size_t length) {
    size_t group_words = (size_t)me->layout.widest * length;
    const int *sizes = me->layout.sizes;
    if (!sizes) { /* the groups are equal, so their parts leave no gaps */
        team_gather(leaders_of(me), all, me->of_group, group_words);
        return;
    }
    team_gather(leaders_of(me), me->of_all, me->of_group, group_words);
    for (size_t group = 0; group < (size_t)leaders_of(me)->size; group++) {
        size_t words = (size_t)sizes[group] * length;
        words_copy(all, me->of_all + group * group_words, words);
        all += words;
    }
}

static void mixed_gather_start(team *self, word *all, const word *mine, size_t length) {
    (void)all;
    mixed *me = mixed_of(self);
    team_gather_start(me->inner, me->of_group, mine, length);
}

static void mixed_gather_finish(team *self, word *all, size_t length) {
    mixed *me = mixed_of(self);
    team_gather_finish(me->inner);
    if (is_first(me)) gather_groups(me, all, length);
    team_broadcast(me->inner, all, (size_t)self->size * length * sizeof *all);
    me->wire.base.transport->end_round(&me->wire.base);
}

static void mixed_end_round(team *self) {
    mixed *me = mixed_of(self);
    me->inner->transport->end_round(me->inner);
    me->wire.base.transport->end_round(&me->wire.base);
    me->wire.base.transport->end_round(leaders_of(me));
}

static void *mixed_allocate(team *self, pool *memory, size_t bytes) {
    return team_allocate(mixed_of(self)->inner, memory, bytes);
}

static void mixed_exchange(team *self, alltoall *parts, bool is_return) {
    mixed *me = mixed_of(self);
    me->wire.base.transport->exchange(&me->wire.base, parts, is_return);
    if (me->inner->size > 1) me->inner->transport->exchange(me->inner, parts, is_return);
}

static void mixed_broadcast(team *self, void *data, size_t bytes) {
    mixed *me = mixed_of(self);
    if (is_first(me)) team_broadcast(leaders_of(me), data, bytes);
    team_broadcast(me->inner, data, bytes);
}

static bool mixed_agree(team *self, bool vote) {
    mixed *me = mixed_of(self);
    vote = team_agree(me->inner, vote);
    return team_agree(me->inner, !is_first(me) || team_agree(leaders_of(me), vote));
}

static uint64_t mixed_allreduce_max(team *self, uint64_t mine) {
    mixed *me = mixed_of(self);
    mine = team_allreduce_max(me->inner, mine);
    return team_allreduce_max(me->inner, is_first(me) ? team_allreduce_max(leaders_of(me), mine) : 0);
}

static team *mixed_duplicate(team *self, pool *memory) {
    mixed *me = mixed_of(self);
    team *inner = me->inner->transport->duplicate(me->inner, memory);
    if (!inner) return NULL;
    *inner = *me->inner;
    inner->reserved = (traffic){0};
    return mixed_team_make(inner, &me->layout, memory);
}

static void mixed_release(team *copy) {
    mixed *me = (mixed *)copy;
    team_release(leaders_of(me));
    team_release(&me->wire.base);
    team_release(me->inner);
    pool_free(&me->memory);
}

static const team_transport mixed_transport = {.reserve = mixed_reserve,
                                               .send = mixed_send,
                                               .receive = mixed_receive,
                                               .progress = mixed_progress,
                                               .gather_start = mixed_gather_start,
                                               .gather_finish = mixed_gather_finish,
                                               .end_round = mixed_end_round,
                                               .allocate = mixed_allocate,
                                               .exchange = mixed_exchange,
                                               .broadcast = mixed_broadcast,
                                               .agree = mixed_agree,
                                               .allreduce_max = mixed_allreduce_max,
                                               .duplicate = mixed_duplicate,
                                               .release = mixed_release,
                                               .message_cost = RANK_MESSAGE_COST};

team *mixed_team_make(team *inner, const groups *layout, pool *memory) {
    mixed *me = pool_bytes(memory, sizeof *me);
    const team *leaders = &layout->leaders.base;
    unsigned hops_from_leader = leaders->hops.from_leader + (team_leads(inner) ? 0 : 1);
    unsigned hops_of_collective = leaders->hops.collective + 2; /* in to the group's first worker, and out again */
    *me = (mixed){.base = {layout->first + inner->rank, layout->workers, inner->thread, inner->means | THROUGH_MESSAGES,
                           &mixed_transport, .hops = {hops_from_leader, hops_of_collective}},
                  .inner = inner,
                  .layout = *layout};
    me->layout.leaders = rank_team_like(&layout->leaders);
    me->wire = (rank_team){{me->base.rank, me->base.size, .transport = leaders->transport},
                           MPI_COMM_WORLD,
                           layout->threads,
                           layout->leaders.takes_turns,
                           .beside = {layout->first, inner->size}};
    shared_memory_nest(inner, &me->base, layout->first);
    return &me->base;
}
