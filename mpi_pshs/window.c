/* Loads and stores need MPI's unified memory model, and a passive epoch that is never closed. Within it, C11 release
 * and acquire order them. The MPI Forum accepts that practice, but has yet to write it down (mpi-issues #42 and #49).
 */
#include "window.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#ifdef SMPI_SAMPLE_GLOBAL /* SimGrid gives rank 0's address for every rank */
static const bool HAS_WINDOWS = false;
#else
static const bool HAS_WINDOWS = true;
#endif

enum { LEAST_PART = 1 << 16 /* a multiple of any page, so that a rank's part lies in its own NUMA domain */ };

/* This rank's parts of the windows are cut into blocks, which are listed in order. */
typedef struct block {
    char *start;
    size_t bytes;
    bool is_free;
    struct block *next;
} block;

static void *allocate(pool *memory, size_t bytes);

static rank_team node;
static region shared = {.allocate = allocate};
static MPI_Win windows[MOST_STRETCHES];
static block *blocks;
static size_t own_bytes;
static char problem[256];
static bool is_refused; /* MPI makes no shared windows here, so it is not asked again */
static pool until_the_end;

rank_team *window_ranks(void) {
    if (!HAS_WINDOWS) return NULL;
    if (node.base.size) return &node;
    MPI_Comm host = MPI_COMM_NULL;
    MPI_Comm run = MPI_COMM_NULL;
    int rank = 0;
    int on_host = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &host);
    MPI_Comm_rank(host, &on_host);
    MPI_Comm_split(host, rank - on_host, rank, &run); /* the difference changes at each gap */
    MPI_Comm_free(&host);
    node = rank_team_of(run);
    return &node;
}

const region *window_region(void) { return &shared; }
const char *window_problem(void) { return problem; }

/* Asked first, since Open MPI leaves the other ranks waiting when rank 0 finds no room. */
static bool seems_to_fit(size_t bytes) {
    struct statvfs disk;
    return statvfs("/dev/shm", &disk) || !disk.f_blocks || (uint64_t)disk.f_bavail * disk.f_frsize >= bytes + bytes / 8;
}

/* MPICH gives a window that /dev/shm cannot hold, and a store then dies of SIGBUS. A system call only fails. */
static bool is_backed(char *start, size_t bytes) {
    int zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC);
    while (bytes) {
        ssize_t got = read(zeros, start, bytes);
        if (got <= 0) break;
        start += got;
        bytes -= (size_t)got;
    }
    close(zeros);
    return !bytes;
}

/* Gives where this rank's part and the first rank's lie. False on every rank if MPI refuses any, as Open MPI does with
 * some of its one-sided components. */
static bool ask_for_window(size_t part, MPI_Win *window, char **mine, char **first) {
    MPI_Comm_set_errhandler(node.comm, MPI_ERRORS_RETURN);
    int error = MPI_Win_allocate_shared((MPI_Aint)part, 1, MPI_INFO_NULL, node.comm, (void *)mine, window);
    MPI_Comm_set_errhandler(node.comm, MPI_ERRORS_ARE_FATAL);
    if (!team_agree(&node.base, error == MPI_SUCCESS)) return false;

    MPI_Aint size = 0;
    int unit = 0;
    int *model = NULL;
    int has_model = 0;
    MPI_Win_set_errhandler(*window, MPI_ERRORS_RETURN);
    error = MPI_Win_shared_query(*window, 0, &size, &unit, (void *)first);
    MPI_Win_set_errhandler(*window, MPI_ERRORS_ARE_FATAL);
    MPI_Win_get_attr(*window, MPI_WIN_MODEL, (void *)&model, &has_model);
    if (team_agree(&node.base, error == MPI_SUCCESS && *first && has_model && *model == MPI_WIN_UNIFIED)) return true;
    MPI_Win_free(window);
    return false;
}

static bool add_window(size_t part, size_t whole, block *fresh) {
    MPI_Win *window = &windows[shared.count];
    char *mine = NULL;
    char *first = NULL;
    if (!ask_for_window(part, window, &mine, &first)) {
        is_refused = !shared.count;
        return false;
    }
    if (!team_agree(&node.base, is_backed(mine, part))) {
        MPI_Win_free(window);
        return false;
    }
    MPI_Win_lock_all(MPI_MODE_NOCHECK, *window);
    shared.stretches[shared.count].start = first;
    shared.stretches[shared.count++].bytes = whole;
    *fresh = (block){mine + CACHE_SPAN - (uintptr_t)mine % CACHE_SPAN, part - CACHE_SPAN, true, blocks};
    blocks = fresh;
    own_bytes += part;
    return true;
}

/* Each rank's part follows its own need. The first rank keeps what all share, so equal parts would make the whole grow
 * with the square of the ranks. */
static void grow(size_t lacking) {
    uint64_t part = lacking ? round_up(max_size(lacking + CACHE_SPAN, own_bytes / 4), LEAST_PART) : LEAST_PART;
    uint64_t whole = 0;
    MPI_Allreduce(&part, &whole, 1, MPI_UINT64_T, MPI_SUM, node.comm);
    block *fresh = malloc(sizeof *fresh);
    bool may_fit = team_agree(&node.base, fresh && shared.count < MOST_STRETCHES && seems_to_fit(whole));
    if (may_fit && !is_refused && fresh && add_window(part, whole, fresh)) return;
    free(fresh);
    if (is_refused)
        snprintf(problem, sizeof problem,
                 "this MPI library refuses shared windows. Use --transport messages, or under Open MPI add sm to "
                 "OMPI_MCA_osc");
    else
        snprintf(
            problem, sizeof problem,
            "out of memory: no room for %zu kB more of shared window. Enlarge /dev/shm, as by docker's --shm-size, "
            "or use --transport messages",
            (size_t)(whole >> 10));
}

static void join_free_neighbours(block *first) {
    block *next = first->next;
    while (next && next->is_free && next->start == first->start + first->bytes) {
        first->bytes += next->bytes;
        first->next = next->next;
        free(next);
        next = first->next;
    }
}

/* Returns the first free block that is large enough, cut to size. */
static block *take(size_t bytes) {
    for (block *at = blocks; at; at = at->next) {
        if (!at->is_free) continue;
        join_free_neighbours(at);
        if (at->bytes < bytes) continue;
        block *rest = at->bytes > bytes ? malloc(sizeof *rest) : NULL;
        if (rest) {
            *rest = (block){at->start + bytes, at->bytes - bytes, true, at->next};
            *at = (block){at->start, bytes, true, rest};
        }
        at->is_free = false;
        return at;
    }
    return NULL;
}

static void give_back(void *taken) { ((block *)taken)->is_free = true; }

/* A block is cleared only after the ranks have met here, so none of them is still reading what it held. */
static void *allocate(pool *memory, size_t bytes) {
    bytes = round_up(bytes + 1, CACHE_SPAN);
    block *taken = take(bytes);
    if (!team_agree(&node.base, taken != NULL)) grow(taken ? 0 : bytes);
    if (!taken) taken = take(bytes);
    if (taken && pool_defer(memory, give_back, taken)) return memset(taken->start, 0, bytes);
    if (taken) give_back(taken);
    memory->failed = true;
    return NULL;
}

void *window_share(size_t bytes) {
    if (!window_ranks() || node.base.size == 1) return NULL;
    void *mine = allocate(&until_the_end, team_leads(&node.base) ? bytes : 0);
    *problem = '\0'; /* the caller does without */
    uint64_t offset = mine ? region_offset(&shared, mine) : 0;
    team_broadcast(&node.base, &offset, sizeof offset);
    return offset ? region_at(&shared, offset) : NULL;
}

void window_close(void) {
    pool_free(&until_the_end);
    for (size_t i = 0; i < shared.count; i++) {
        MPI_Win_unlock_all(windows[i]);
        MPI_Win_free(&windows[i]);
    }
    while (blocks) {
        block *next = blocks->next;
        free(blocks);
        blocks = next;
    }
    if (node.base.size) MPI_Comm_free(&node.comm);
}
