/* The command-line front end that all binaries link. A binary describes itself and calls cli_main. */
#pragma once

#include "cli/program.h"

status cli_main(program self, int argc, char **argv);
