/* What a binary tells the front end about itself, and how any command ends or complains. */
#pragma once

#include "base/fatal.h"
#include "cli/machine/topology.h"
#include "cli/text/json.h"
#include "engine/engine.h"

typedef enum { STATUS_OK = 0, STATUS_FAILED = 1, STATUS_BAD_INPUT = 2 } status;

enum { MESSAGE_BYTES = 1024 };

typedef struct program {
    const char *name, *about;
    const char *launch; /* what precedes the name in an example */
    const char *default_engine;
    const engine *const *engine_tables[2]; /* each NULL, or ending in NULL */

    /* Runs body on a team. Worker t is the same thread or process in every call. False if memory runs out. */
    bool (*enter)(int workers, team_body *body, void *argument);
    /* Starts the runtime for so many threads a process, and sets `processes` and `silent`. NULL unless they are ranks.
     */
    void (*start_processes)(struct program *self, int threads);
    /* Memory that all processes on a host can use, until the runtime ends. They call it together, and once. Each may
     * see it at another address. NULL if there is none. The field is NULL unless they are ranks.
     */
    void *(*share_memory)(size_t bytes);
    /* Those workers as a team that talks through shared windows: see team_duplicate. NULL if there are none. */
    team *(*window_team)(team *workers, pool *memory);
    /* Says why the last shared window could not be had, or gives "". May be NULL. */
    const char *(*window_problem)(void);
    /* Ends every process of the team, from any one. NULL unless they are ranks. */
    void (*end_all_ranks)(void);
    /* Gives this process that many workers, before it first enters. NULL unless the processes are ranks. */
    status (*start_threads)(const struct program *self, int threads);
    int processes;          /* if not 0, their number is not ours to choose, and --threads adds no workers */
    int default_workers;    /* if not 0, the user's environment asks for this many */
    bool user_binds;        /* the user's environment settles where workers run */
    const cpu_mask *places; /* if not NULL, the runtime has bound this thread already, and has these for the team */
    bool silent;            /* another process of the team does the printing, or may */
    char *kept_message;     /* a silent process's last complaint. cli_main provides the room */

    /* The worst status of all the team's processes, and whether this is the first that has it. NULL for one process. */
    status (*worst_status)(status mine, bool *is_mine);

    /* Adds the versions of the libraries that this binary runs on. */
    void (*describe)(json *out);
    /* Times the barrier and the parallel region of the runtime itself. May be NULL. */
    void (*time_runtime)(int workers, double *barrier_ns, double *region_ns);
} program;

/* Prints "NAME: message" on standard error, from one process only. Returns `outcome`. */
__attribute__((format(printf, 3, 4))) status complain(const program *self, status outcome, const char *format, ...);

/* Complains that the output cannot be written, for the cause in errno. */
status cannot_print(const program *self);

/* Engine `index` of all that the binary has, or NULL past the last. */
const engine *program_engine(const program *self, size_t index);
