/* Preloaded into ranks. It reports how MPI was started and what was exchanged, and aborts if two threads are in MPI at
 * once. SPY_LEVEL caps the thread support, SPY_VERSION names another library, SPY_TAG_UB lowers the highest tag,
 * SPY_NO_WINDOWS refuses shared windows, and SPY_CPUS makes believe that the ranks may use that many CPUs. */
#include <dlfcn.h>
#include <mpi.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int asked = -1;
static long exchanges, doubles_sent;
static atomic_flag busy;

static void report_cpus(void) {
    cpu_set_t set;
    sched_getaffinity(0, sizeof set, &set);
    fprintf(stderr, "MPI starts on %d CPUs\n", CPU_COUNT(&set));
}

int hwloc_topology_load(void *tree) {
    Dl_info caller = {0};
    dladdr(__builtin_return_address(0), &caller);
    if (caller.dli_fname && strstr(caller.dli_fname, "mpi_pshs")) fputs("discovers the node\n", stderr);
    return ((int (*)(void *))dlsym(RTLD_NEXT, "hwloc_topology_load"))(tree);
}

int MPI_Get_library_version(char *version, int *resultlen) {
    if (!getenv("SPY_VERSION")) return PMPI_Get_library_version(version, resultlen);
    *resultlen = snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, "%s", getenv("SPY_VERSION"));
    return MPI_SUCCESS;
}

int MPI_Init(int *argc, char ***argv) {
    report_cpus();
    return PMPI_Init(argc, argv);
}

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
    asked = required;
    return PMPI_Init_thread(argc, argv, getenv("SPY_LEVEL") ? MPI_THREAD_FUNNELED : required, provided);
}

static int highest_tag(void) {
    const char *given = getenv("SPY_TAG_UB");
    return given ? (int)strtol(given, NULL, 10) : 32767;
}

int MPI_Comm_get_attr(MPI_Comm comm, int comm_keyval, void *attribute_val, int *flag) {
    static int highest;
    int outcome = PMPI_Comm_get_attr(comm, comm_keyval, attribute_val, flag);
    highest = highest_tag();
    if (comm_keyval == MPI_TAG_UB) *(int **)attribute_val = &highest;
    return outcome;
}

int MPI_Win_allocate_shared(MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm, void *baseptr, MPI_Win *win) {
    if (!getenv("SPY_NO_WINDOWS")) return PMPI_Win_allocate_shared(size, disp_unit, info, comm, baseptr, win);
    MPI_Comm_call_errhandler(comm, MPI_ERR_INTERN);
    return MPI_ERR_INTERN;
}

#define ALONE(call)                                                                                                    \
    if (atomic_flag_test_and_set(&busy)) abort();                                                                      \
    int outcome = (call);                                                                                              \
    atomic_flag_clear(&busy);                                                                                          \
    return outcome

int MPI_Test(MPI_Request *request, int *flag, MPI_Status *status) { ALONE(PMPI_Test(request, flag, status)); }

/* The last rank sends one message to rank 0 in every exchange of the transform. */
static void count_send(int bytes, int dest) {
    exchanges += !dest;
    doubles_sent += bytes / (int)sizeof(double);
}

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request) {
    if (tag > highest_tag()) abort();
    ALONE((count_send(count, dest), PMPI_Isend(buf, count, datatype, dest, tag, comm, request)));
}

int MPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm, MPI_Request *request) {
    ALONE(PMPI_Irecv(buf, count, datatype, source, tag, comm, request));
}

int MPI_Finalize(void) {
    const char *level = asked == MPI_THREAD_SERIALIZED ? "serialized" : "multiple";
    fprintf(stderr, "spy %s %ld %ld\n", asked < 0 ? "plain" : level, exchanges, doubles_sent);
    return PMPI_Finalize();
}

static _Thread_local cpu_set_t bound;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *set) {
    const char *pretended = getenv("SPY_CPUS");
    memset(set, 0, size);
    if (!pretended) return syscall(SYS_sched_getaffinity, pid, size, set) < 0 ? -1 : 0;
    for (size_t cpu = 0; cpu < strtoul(pretended, NULL, 10); cpu++)
        if (!CPU_COUNT(&bound) || CPU_ISSET(cpu, &bound)) CPU_SET_S(cpu, size, set);
    return 0;
}

int sched_setaffinity(pid_t pid, size_t size, const cpu_set_t *set) {
    if (!getenv("SPY_CPUS")) return (int)syscall(SYS_sched_setaffinity, pid, size, set);
    memcpy(&bound, set, size < sizeof bound ? size : sizeof bound);
    return 0;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
