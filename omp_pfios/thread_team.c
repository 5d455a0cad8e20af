#include "thread_team.h"

#include <omp.h>
#include <pthread.h>

#include "team/shared_memory.h"

bool thread_team_run(int threads, team_body *body, void *argument) {
    return thread_team_run_part(threads, threads, body, argument);
}

typedef struct {
    int threads, members;
    team_body *body;
    void *argument;
    team_state *shared;
} parallel_region;

static void *open_region(void *argument) {
    const parallel_region *asked = argument;
#pragma omp parallel num_threads(asked->threads)
    if (omp_get_thread_num() < asked->members) {
        int size = omp_get_num_threads() < asked->members ? omp_get_num_threads() : asked->members;
        shared_memory_run(asked->shared, omp_get_thread_num(), size, asked->body, asked->argument);
    }
    return NULL;
}

static bool was_forked;

void thread_team_note_fork(void) { was_forked = true; }

bool thread_team_run_part(int threads, int members, team_body *body, void *argument) {
    pool memory = {0};
    team_state *shared = team_state_make(&memory, members);
    if (!shared) return false;
    parallel_region asked = {threads, members, body, argument, shared};
    bool has_run = true;
    pthread_t opener;
    if (was_forked)
        has_run = !pthread_create(&opener, NULL, open_region, &asked) && !pthread_join(opener, NULL);
    else
        open_region(&asked);
    pool_free(&memory);
    return has_run;
}

int thread_team_cpus(void) { return omp_get_num_procs(); }
