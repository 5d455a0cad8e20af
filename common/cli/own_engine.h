/* A user's own engine, loaded from a compiled file. */
#pragma once

#include "cli/program.h"

/* Complains of a file that it cannot use. The file stays loaded until the process ends. */
status own_engine_load(engine *loaded, const program *self, const char *path);
