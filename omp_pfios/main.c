/* The omp_pfios binary. It gives the shared front end a team of OpenMP threads. README.md leads to pFIOS. */
#include <dlfcn.h>
#include <omp.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "forking.h"
#include "thread_team.h"

static void describe(json *out) {
    Dl_info library = {0};
    dladdr(dlsym(RTLD_DEFAULT, "omp_get_num_threads"), &library);
    const char *path = library.dli_fname ? library.dli_fname : "static";
    const char *slash = strrchr(path, '/');
    char text[128];
    snprintf(text, sizeof text, "%s (OpenMP %d)", slash ? slash + 1 : path, _OPENMP);
    json_text(out, "openmp", text);
}

static void time_runtime(int threads, double *barrier_ns, double *region_ns) {
    enum { REPEATS = 500 };
    uint64_t start = clock_ns();
    for (int i = 0; i < REPEATS; i++) {
#pragma omp parallel num_threads(threads)
        __asm__ volatile("");
    }
    uint64_t between = clock_ns();
#pragma omp parallel num_threads(threads)
    for (int i = 0; i < REPEATS; i++) {
#pragma omp barrier
    }
    *region_ns = (double)(between - start) / REPEATS;
    *barrier_ns = (double)(clock_ns() - between) / REPEATS;
}

static bool is_set(const char *variable) {
    const char *value = getenv(variable);
    return value && *value;
}

/* With places, OpenMP has bound this thread already, and only it knows what the process may use. A place may be
 * a hardware thread or a whole socket, so their number says nothing. */
static bool cpus_of_places(cpu_mask *mask) {
    int cpus[MAX_CPUS];
    for (int place = 0; place < omp_get_num_places(); place++) {
        int count = omp_get_place_num_procs(place);
        if (count > MAX_CPUS) return false;
        omp_get_place_proc_ids(place, cpus);
        for (int i = 0; i < count; i++)
            if (cpus[i] >= 0 && cpus[i] < MAX_CPUS) mask_add(mask, cpus[i]);
    }
    return omp_get_num_places() > 0;
}

int main(int argc, char **argv) {
    omp_set_dynamic(0); /* which also keeps thread t the same thread in every region */
    bool user_binds =
        is_set("OMP_PROC_BIND") || is_set("OMP_PLACES") || is_set("GOMP_CPU_AFFINITY") || is_set("KMP_AFFINITY");
    cpu_mask places = {0};
    const program self = {
        .name = "omp_pfios",
        .about = "Montgomery multiplication of big numbers, split over OpenMP threads",
        .launch = "",
        .default_engine = "pfios",
        .engine_tables = {common_engines, openmp_engines},
        .enter = thread_team_run,
        .default_workers = is_set("OMP_NUM_THREADS") ? omp_get_max_threads() : 0,
        .user_binds = user_binds,
        .places = user_binds && cpus_of_places(&places) ? &places : NULL,
        .describe = describe,
        .time_runtime = time_runtime,
    };
    return (int)cli_main(self, argc, argv);
}
