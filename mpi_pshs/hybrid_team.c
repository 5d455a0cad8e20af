#include "hybrid_team.h"

#include "mixed_team.h"
#include "team/shared_memory.h"
#include "thread_pool.h"

typedef struct {
    team_state *shared;
    groups layout;
    team_body *body;
    void *argument;
} assignment;

static void join_ranks(team *threads, void *argument) {
    assignment *given = argument;
    team *ranks = &given->layout.leaders.base;
    pool memory = {0};
    team *all = ranks->size == 1 ? threads : mixed_team_make(threads, &given->layout, &memory);
    given->body(all, given->argument);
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

void hybrid_team_run(int threads, team_body *body, void *argument) {
    pool memory = {0};
    rank_team ranks = rank_team_of(MPI_COMM_WORLD);
    ranks.takes_turns = true;
    groups layout = {ranks.base.rank * threads, ranks.base.size * threads, threads, .widest = threads,
                     .leaders = ranks};
    assignment given = {team_state_make(&memory, threads), layout, body, argument};
    thread_pool_run(join_threads, &given);
    pool_free(&memory);
}
