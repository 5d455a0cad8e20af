#include <mpi.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "crew.h"
#include "hybrid_team.h"
#include "rank_team.h"

static void describe(json *out) {
    char version[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length = 0;
    MPI_Get_library_version(version, &length);
    version[strcspn(version, ",\n")] = '\0';
    json_text(out, "mpi", version);
}

static bool enter(int workers, team_body *body, void *argument) {
    int ranks = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (workers > ranks) return hybrid_team_run(workers / ranks, body, argument);
    rank_team_run(body, argument);
    return true;
}

/* MPI starts before the flags are read, and a library that expects threads may lock in every call. */
static bool asks_for_threads(char **words) {
    static const char flag[] = "--threads-per-rank";
    for (; *words; words++) {
        if (strncmp(*words, flag, strlen(flag)) != 0) continue;
        const char *value = strchr(*words, '=') ? strchr(*words, '=') + 1 : words[1];
        if (value && strtoul(value, NULL, 10) > 1) return true;
    }
    return false;
}

/* The threads at both ends of a rank call MPI, and never at once. */
static status start_threads(const program *self, int threads) {
    int level = 0;
    MPI_Query_thread(&level);
    if (level < MPI_THREAD_SERIALIZED)
        return complain(self, STATUS_BAD_INPUT,
                        "--threads-per-rank needs MPI_THREAD_SERIALIZED, which this MPI library does not give. "
                        "Load one that was built with threads");
    int error = crew_start(threads);
    return error ? complain(self, STATUS_FAILED, "cannot start %d threads: %s", threads, strerror(error)) : STATUS_OK;
}

/* Always a blocking call: ranks may not yet agree on --blocking, and the two kinds of collective do not match. */
static status worst_status(status own, bool *is_mine) {
    int mine[2] = {(int)own, 0};
    int worst[2] = {0};
    MPI_Comm_rank(MPI_COMM_WORLD, &mine[1]);
    MPI_Allreduce(mine, worst, 1, MPI_2INT, MPI_MAXLOC, MPI_COMM_WORLD);
    *is_mine = worst[1] == mine[1];
    return (status)worst[0];
}

int main(int argc, char **argv) {
    int level = 0;
    if (asks_for_threads(argv))
        MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
    else
        MPI_Init(&argc, &argv);
    int rank = 0;
    int ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const program self = {
        .name = "mpi_pshs",
        .about = "Montgomery multiplication of big numbers, split over a ring of MPI ranks",
        .launch = "mpiexec -n 2 ",
        .default_engine = "pshs",
        .engine_tables = {common_engines},
        .enter = enter,
        .start_threads = start_threads,
        .processes = ranks,
        .silent = rank != 0,
        .worst_status = worst_status,
        .describe = describe,
    };
    /* Output is flushed by now, so it survives a library that hangs while it finalises. */
    status outcome = cli_main(self, argc, argv);
    MPI_Finalize();
    return (int)outcome;
}
