#include <mpi.h>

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

static MPI_Win window;
static bool has_window;

static void *share_memory(size_t bytes) {
#ifndef SMPI_SAMPLE_GLOBAL /* SimGrid has no shared windows */
    MPI_Comm host = MPI_COMM_NULL;
    int rank = 0;
    int unit = 0;
    MPI_Aint size = 0;
    void *memory = NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_set_errhandler(host, MPI_ERRORS_RETURN);
    MPI_Comm_rank(host, &rank);
    has_window = !MPI_Win_allocate_shared(rank ? 0 : (MPI_Aint)bytes, 1, MPI_INFO_NULL, host, &memory, &window);
    if (has_window) MPI_Win_shared_query(window, 0, &size, &unit, &memory);
    MPI_Comm_free(&host);
    if (has_window) return memory;
#endif
    (void)bytes;
    return NULL;
}

static bool enter(int workers, team_body *body, void *argument) {
    int ranks = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (workers > ranks) return hybrid_team_run(workers / ranks, body, argument);
    rank_team_run(body, argument);
    return true;
}

/* The threads at both ends of a rank call MPI, and never at once. Before 4.1.7 and 5.0.4, Open MPI's UCX layer took
 * that level for a single thread, which can corrupt messages (open-mpi/ompi#12577). */
static int level_for_threads(void) {
    static const char name[] = "Open MPI v";
    char version[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length = 0;
    MPI_Get_library_version(version, &length);
    const char *release = version + strlen(name);
    bool is_faulty =
        !strncmp(version, name, strlen(name)) && strverscmp(release, *release == '5' ? "5.0.4" : "4.1.7") < 0;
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
    const program self = {
        .name = "mpi_pshs",
        .about = "Montgomery multiplication of big numbers, split over a ring of MPI ranks",
        .launch = "mpiexec -n 2 ",
        .default_engine = "pshs",
        .engine_tables = {common_engines},
        .enter = enter,
        .start_processes = start_processes,
        .share_memory = share_memory,
        .start_threads = start_threads,
        .worst_status = worst_status,
        .describe = describe,
    };
    /* Output is flushed by now, so it survives a library that hangs while it finalises. */
    status outcome = cli_main(self, argc, argv);
    if (has_window) MPI_Win_free(&window);
    MPI_Finalize();
    return (int)outcome;
}
