#include <mpi.h>

#include "cli/cli.h"
#include "rank_team.h"

static void describe(json *out) {
    char version[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length = 0;
    MPI_Get_library_version(version, &length);
    version[strcspn(version, ",\n")] = '\0';
    json_text(out, "mpi", version);
}

static bool enter(int workers, team_body *body, void *argument) {
    (void)workers;
    rank_team_run(body, argument);
    return true;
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
        .fixed_workers = ranks,
        .silent = rank != 0,
        .worst_status = worst_status,
        .describe = describe,
    };
    /* Output is flushed by now, so it survives a library that hangs while it finalises. */
    status outcome = cli_main(self, argc, argv);
    MPI_Finalize();
    return (int)outcome;
}
