#include "hybrid_team.h"

#include "crew.h"
#include "mixed_team.h"
#include "team/shared_memory.h"

typedef struct {
    commons *shared;
    groups layout;
    team_body *body;
    void *argument;
    bool has_run;
} assignment;

static void join_ranks(team *threads, void *argument) {
    assignment *given = argument;
    team *ranks = &given->layout.leaders.base;
    pool memory = {0};
    team *all = ranks->size == 1 ? threads : mixed_team_make(threads, &given->layout, &memory);
    bool is_ready = team_agree(threads, !memory.failed);
    is_ready = team_agree(threads, !team_leads(threads) || team_agree(ranks, is_ready));
    if (team_leads(threads)) given->has_run = is_ready;
    if (is_ready) given->body(all, given->argument);
    threads->account = NULL;
    shared_memory_nest(threads, NULL, 0);
    team_barrier(threads); /* nobody still reads the buffers that are about to go */
    team_release(all);
    pool_free(&memory);
}

static void join_threads(int thread, void *argument) {
    const assignment *given = argument;
    shared_memory_run(given->shared, thread, given->layout.threads, join_ranks, argument);
}

bool hybrid_team_run(int threads, team_body *body, void *argument) {
    pool memory = {0};
    rank_team ranks = rank_team_of(MPI_COMM_WORLD);
    ranks.takes_turns = true;
    groups layout = {ranks.base.rank * threads, ranks.base.size * threads, threads, .widest = threads,
                     .leaders = ranks};
    assignment given = {commons_make(&memory, threads), layout, body, argument, false};
    if (team_agree(&ranks.base, given.shared != NULL)) crew_run(join_threads, &given);
    pool_free(&memory);
    return given.has_run;
}
