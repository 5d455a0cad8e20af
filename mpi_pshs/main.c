/* The mpi_pshs binary. It starts MPI, and gives the shared front end a team of ranks. README.md leads to pSHS. */
#include <mpi.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "hybrid_team.h"
#include "thread_pool.h"
#include "window.h"
#include "window_team.h"

static void describe(json *out) {
    char version[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length = 0;
    MPI_Get_library_version(version, &length);
    version[strcspn(version, ",\n")] = '\0';
    json_text(out, "mpi", version);
}

static bool enter(int workers, team_body *body, void *argument) {
    rank_team ranks = rank_team_of(MPI_COMM_WORLD);
#ifdef SMPI_SAMPLE_GLOBAL
    ranks.base.transport = simulated_transport(ranks.base.transport);
#endif
    if (workers > ranks.base.size)
        hybrid_team_run(workers / ranks.base.size, body, argument);
    else
        body(&ranks.base, argument);
    team_release(&ranks.base);
    return true;
}

/* Whether a version such as "4.1.7a1" comes before a release. One with a letter after its numbers is a prerelease. */
static bool precedes(const char *version, const long release[3]) {
    char *rest = NULL;
    for (int i = 0; i < 3; i++) {
        long part = strtol(version, &rest, 10);
        if (part != release[i]) return part < release[i];
        version = *rest == '.' ? rest + 1 : rest;
    }
    return *rest >= 'a' && *rest <= 'z';
}

/* The threads of a rank call MPI, and never at once. Before 4.1.7 and 5.0.4, Open MPI's UCX layer took
 * that level for a single thread, which can corrupt messages (open-mpi/ompi#12577). */
static int level_for_threads(void) {
    static const char name[] = "Open MPI v";
    char library[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length = 0;
    MPI_Get_library_version(library, &length);
    if (strncmp(library, name, strlen(name)) != 0) return MPI_THREAD_SERIALIZED;
    const char *version = library + strlen(name);
    bool is_faulty = precedes(version, *version == '5' ? (long[]){5, 0, 4} : (long[]){4, 1, 7});
    return is_faulty ? MPI_THREAD_MULTIPLE : MPI_THREAD_SERIALIZED;
}

/* A library that expects threads may lock in every call, so plain ranks ask for none. */
static void start_processes(program *self, int threads) {
    int level = 0;
    int rank = 0;
    if (threads > 1)
        MPI_Init_thread(NULL, NULL, level_for_threads(), &level);
    else
        MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &self->processes);
    self->silent = rank != 0;
}

static status start_threads(const program *self, int threads) {
    int level = 0;
    MPI_Query_thread(&level);
    if (level < level_for_threads())
        return complain(self, STATUS_BAD_INPUT,
                        "--threads-per-rank needs MPI_THREAD_%s, which this MPI library does not give. "
                        "Load one that was built with threads",
                        level_for_threads() == MPI_THREAD_MULTIPLE ? "MULTIPLE" : "SERIALIZED");
    if (self->processes > 1 && threads > rank_team_most_threads())
        return complain(self, STATUS_BAD_INPUT,
                        "--threads-per-rank is %d, and this MPI library's tags (MPI_TAG_UB) tell only %d apart",
                        threads, rank_team_most_threads());
    int error = thread_pool_start(threads);
    return error ? complain(self, STATUS_FAILED, "cannot start %d threads: %s", threads, strerror(error)) : STATUS_OK;
}

/* Always a blocking call: ranks may not yet agree on --blocking, and the two kinds of collective do not match. */
static status worst_status(status outcome, bool *is_mine) {
    int mine[2] = {(int)outcome, 0};
    int worst[2] = {0};
    MPI_Comm_rank(MPI_COMM_WORLD, &mine[1]);
    MPI_Allreduce(mine, worst, 1, MPI_2INT, MPI_MAXLOC, MPI_COMM_WORLD);
    *is_mine = worst[1] == mine[1];
    return (status)worst[0];
}

static void end_all_ranks(void) {
    int has_started = 0;
    MPI_Initialized(&has_started);
    if (has_started) MPI_Abort(MPI_COMM_WORLD, STATUS_FAILED);
}

int main(int argc, char **argv) {
    const program self = {
        .name = "mpi_pshs",
        .about = "Montgomery multiplication of big numbers, split over a ring of MPI ranks",
        .launch = "mpiexec -n 2 ",
        .default_engine = "pshs",
        .engine_tables = {common_engines},
        .enter = enter,
        .start_processes = start_processes,
        .share_memory = window_share,
#ifndef SMPI_SAMPLE_GLOBAL
        .window_team = window_team_make,
#endif
        .window_problem = window_problem,
        .end_all_ranks = end_all_ranks,
        .start_threads = start_threads,
        .worst_status = worst_status,
        .describe = describe,
    };
    /* Output is flushed by now, so it survives a library that hangs while it finalises. */
    status outcome = cli_main(self, argc, argv);
    window_close();
    MPI_Finalize();
    return (int)outcome;
}
