/* Reading each flag by itself. Every function complains of what it refuses. */
#pragma once

#include "cli/options.h"

/* Sets of commands. */
enum {
    EVAL = 1 << COMMAND_EVAL,
    BENCH = 1 << COMMAND_BENCH,
    KEYGEN = 1 << COMMAND_KEYGEN,
    VERIFY = 1 << COMMAND_VERIFY
};
enum { TRANSFORMS = 1 << COMMAND_ENCRYPT | 1 << COMMAND_DECRYPT | 1 << COMMAND_SIGN | VERIFY };
enum { COMPUTING_COMMANDS = EVAL | BENCH | KEYGEN | TRANSFORMS, WRITERS = (KEYGEN | TRANSFORMS) & ~VERIFY };
enum { TEAM_COMMANDS = COMPUTING_COMMANDS | 1 << COMMAND_PARAMETERS };

/* Finds `value` among the names. `what` names it in a complaint. */
status choose_name(const program *self, const char *what, const char *value, const char *const *names, size_t count,
                   size_t *index);

/* Gives it the defaults. */
status start_options(options *chosen, const program *self, command doing);

/* `rest` ends in NULL. */
status read_flags(options *chosen, const program *self, char **rest);

/* Reads the values of --parameter, once the engine is known. */
status read_parameters(options *chosen, const program *self);
