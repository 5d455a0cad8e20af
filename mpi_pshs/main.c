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
        .describe = describe,
    };
    /* Output is flushed by now, so it survives a library that hangs while it finalises. */
    status outcome = cli_main(&self, argc, argv);
    MPI_Finalize();
    return (int)outcome;
}
