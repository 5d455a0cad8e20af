/* How long a simulated rank computes. A stretch is the computing between two uses of the transport or the clock.
 *
 * SimGrid would time each stretch as it runs. But its timer adds a microsecond or more, and the other ranks have just
 * emptied the caches, so a wide team's short stretches would seem several times too long. So a product is run in steps:
 *  1. Each rank records all that it receives.
 *  2. Each rehearses alone from that recording, on warm caches as a real rank has them, and times its stretches.
 *  3. The simulation runs, and charges each stretch the median of those times.
 * Other work is timed live, and so still on cold caches. */
#include "simulation.h"

#ifdef SMPI_SAMPLE_GLOBAL
#include <simgrid/actor.h>
#include <simgrid/engine.h>
#include <xbt/config.h>
#include <xbt/dynar.h>

#undef clock_gettime /* from here on, the real clock */
#include "base/median.h"
#include "team/team.h"

enum {
    REHEARSALS = 5,
    REHEARSING_NS = 2000000000, /* after this much on all ranks together, no further rehearsal starts */
    WARMS_ITSELF_NS = 30000000,
    LONG_STRETCH_NS = 20000,
    ONE_SECOND_NS = 1000000000,
};

typedef struct {
    enum { LIVE, RECORDING, REHEARSING, PERFORMING } mode;
    bool is_in_transport;
    uint64_t began_ns, began_cpu_ns; /* of the open stretch */
    const void *recorded_job;
    uint64_t recorded_iterations;
    xbt_dynar_t received;          /* a copy of each message */
    xbt_dynar_t times[REHEARSALS]; /* of each stretch */
    size_t rehearsals, next_message, next_stretch;
} stage;

static const team_transport *messages;

/* The ranks share their globals. */
static stage *own_stage(void) {
    static xbt_dynar_t stages;
    if (!stages) {
        stages = xbt_dynar_new(sizeof(stage *), NULL);
        sg_cfg_set_boolean("smpi/simulate-computation", "no");
    }
    while (xbt_dynar_length(stages) <= (size_t)sg_actor_self_get_pid())
        xbt_dynar_push_as(stages, stage *, xbt_new0(stage, 1));
    return xbt_dynar_get_as(stages, (size_t)sg_actor_self_get_pid(), stage *);
}

static uint64_t rehearsed_ns(stage *me, uint64_t otherwise) {
    uint64_t ns[REHEARSALS];
    size_t known = 0;
    for (size_t i = 0; i < me->rehearsals; i++)
        if (me->next_stretch < xbt_dynar_length(me->times[i]))
            ns[known++] = xbt_dynar_get_as(me->times[i], me->next_stretch, uint64_t);
    me->next_stretch++;
    return known ? median_of(ns, known) : otherwise;
}

static stage *end_stretch(void) {
    uint64_t now = clock_ns();
    stage *me = own_stage();
    uint64_t ns = me->began_ns ? now - me->began_ns : 0;
    me->is_in_transport = true;
    if (ns >= LONG_STRETCH_NS) { /* without any turn that another process had */
        uint64_t cpu_ns = thread_cpu_ns() - me->began_cpu_ns;
        ns = cpu_ns < ns ? cpu_ns : ns;
    }
    if (me->mode == REHEARSING) xbt_dynar_push_as(me->times[me->rehearsals], uint64_t, ns);
    if (me->mode == PERFORMING) ns = rehearsed_ns(me, ns);
    if (me->mode == PERFORMING || me->mode == LIVE) smpi_execute_benched((double)ns * 1e-9);
    return me;
}

static void begin_stretch(stage *me) {
    me->is_in_transport = false;
    if (me->mode != REHEARSING) me->began_cpu_ns = thread_cpu_ns(); /* that system call would cool a rehearsal */
    me->began_ns = clock_ns();
}

int simulated_clock_gettime(clockid_t clock, struct timespec *now) {
    if (own_stage()->is_in_transport) return smpi_clock_gettime(clock, now);
    stage *me = end_stretch();
    int error = me->mode == REHEARSING ? clock_gettime(clock, now) : smpi_clock_gettime(clock, now);
    begin_stretch(me);
    return error;
}

/* Records what a call has received, or plays it back. */
static void tape(stage *me, void *data, size_t bytes) {
    if (!bytes) return;
    if (me->mode == RECORDING) xbt_dynar_push_as(me->received, void *, memcpy(xbt_malloc(bytes), data, bytes));
    if (me->mode == REHEARSING) memcpy(data, xbt_dynar_get_as(me->received, me->next_message++, void *), bytes);
}

/* A call of the real transport, which a rehearsal leaves out, and the bytes that it receives. */
#define BETWEEN_STRETCHES(call, data, bytes)                                                                           \
    stage *me = end_stretch();                                                                                         \
    if (me->mode != REHEARSING) call;                                                                                  \
    tape(me, data, bytes);                                                                                             \
    begin_stretch(me)

static void staged_send(team *self, channel way, int peer, const word *data, size_t length) {
    BETWEEN_STRETCHES(messages->send(self, way, peer, data, length), self, 0);
}

static void staged_receive(team *self, channel way, int peer, word *data, size_t length) {
    BETWEEN_STRETCHES(messages->receive(self, way, peer, data, length), data, length * sizeof *data);
}

static void staged_gather_start(team *self, word *all, const word *mine, size_t length) {
    BETWEEN_STRETCHES(messages->gather_start(self, all, mine, length), self, 0);
}

static void staged_gather_finish(team *self, word *all, size_t length) {
    BETWEEN_STRETCHES(messages->gather_finish(self, all, length), all, (size_t)self->size * length * sizeof *all);
}

static void staged_end_round(team *self) { BETWEEN_STRETCHES(messages->end_round(self), self, 0); }

static void staged_broadcast(team *self, void *data, size_t bytes) {
    BETWEEN_STRETCHES(messages->broadcast(self, data, bytes), data, bytes);
}

static bool staged_agree(team *self, bool vote) {
    BETWEEN_STRETCHES(vote = messages->agree(self, vote), &vote, sizeof vote);
    return vote;
}

static uint64_t staged_allreduce_max(team *self, uint64_t mine) {
    BETWEEN_STRETCHES(mine = messages->allreduce_max(self, mine), &mine, sizeof mine);
    return mine;
}

static void staged_exchange(team *self, alltoall *parts, bool is_return) {
    BETWEEN_STRETCHES(messages->exchange(self, parts, is_return), parts->arrived, (size_t)self->size * sizeof(void *));
    const parted *in = is_return ? &parts->sent : &parts->received;
    for (int t = 0; t < self->size; t++) tape(me, (char *)in->base + in->starts[t], (size_t)in->lengths[t]);
    begin_stretch(me);
}

static uint64_t run_as(stage *me, int mode, const timed_run *run) {
    me->mode = mode;
    me->next_message = me->next_stretch = 0;
    me->began_cpu_ns = thread_cpu_ns();
    begin_stretch(me);
    uint64_t ns = run->start(run);
    me->mode = LIVE;
    begin_stretch(me);
    return ns;
}

/* Returns the real time that it took. */
static uint64_t rehearse(stage *me, const timed_run *run) {
    xbt_dynar_free(&me->times[me->rehearsals]);
    me->times[me->rehearsals] = xbt_dynar_new(sizeof(uint64_t), NULL);
    uint64_t began = clock_ns();
    run_as(me, REHEARSING, run);
    return clock_ns() - began;
}

static uint64_t simulated_ns(void) { return (uint64_t)(simgrid_get_clock() * 1e9); }

/* A collective call parts two rehearsals, so that a slow spell of the machine spoils only one of a rank's. */
static uint64_t staged_run(team *self, const timed_run *run) {
    stage *me = own_stage();
    if (run->job != me->recorded_job || run->iterations != me->recorded_iterations) {
        xbt_dynar_free(&me->received);
        me->received = xbt_dynar_new(sizeof(void *), xbt_free_ref);
        me->recorded_job = run->job;
        me->recorded_iterations = run->iterations;
        run_as(me, RECORDING, run);
    }
    uint64_t spent_ns = 0;
    for (me->rehearsals = 0; me->rehearsals < REHEARSALS && spent_ns < REHEARSING_NS; me->rehearsals++) {
        uint64_t ns = rehearse(me, run);
        if (ns < WARMS_ITSELF_NS) ns = rehearse(me, run);
        spent_ns += team_allreduce_max(self, ns) * (uint64_t)self->size;
    }
    uint64_t start_ns =
        team_allreduce_max(self, simulated_ns()) + ONE_SECOND_NS; /* a barrier would start them unevenly */
    smpi_execute_benched((double)(start_ns - simulated_ns()) * 1e-9);
    return run_as(me, PERFORMING, run);
}

const team_transport *simulated_transport(const team_transport *real) {
    static team_transport staged;
    messages = real;
    staged = (team_transport){.reserve = real->reserve,
                              .send = staged_send,
                              .receive = staged_receive,
                              .gather_start = staged_gather_start,
                              .gather_finish = staged_gather_finish,
                              .end_round = staged_end_round,
                              .exchange = staged_exchange,
                              .broadcast = staged_broadcast,
                              .agree = staged_agree,
                              .allreduce_max = staged_allreduce_max,
                              .duplicate = real->duplicate,
                              .release = real->release,
                              .simulate = staged_run,
                              .message_cost = real->message_cost};
    return &staged;
}
#endif
