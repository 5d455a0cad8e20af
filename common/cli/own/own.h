/* A user's own engine, loaded from a compiled file and dressed as an `engine`. It sees only
 * own_engines/montbench_engine.h, so `engine` and `team` stay free to change. */
#pragma once

#include "cli/program.h"

typedef struct own_engine {
    engine base;
    const struct mb_engine *theirs;
    const char *program_name;
} own_engine;

/* Complains of a file that it cannot use. The file stays loaded until the process ends. */
status own_engine_load(own_engine *loaded, const program *self, const char *path);
