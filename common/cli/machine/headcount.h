/* How many workers a command gets. */
#pragma once

#include "cli/options.h"

typedef struct headcount {
    int workers;
    int cores; /* that they have between them, or 0 if nothing depends on it */
} headcount;

/* Loads `here` only if the count needs it, since that takes longer than a short eval. Starts a rank's threads. */
status count_workers(const program *self, const options *chosen, topology *here, headcount *count);
