/* One operation of bench, split into what is timed and what is not. */
#pragma once

#include "cli/commands/operands.h"

typedef struct workload {
    operation op;
    recipe how;
    operands given;
    word *answer;
    engine_report report;
    context *ctx; /* for mul, with its elements: */
    element *a, *b, *x;
    uint64_t chain_length;
} workload;

/* Sets up and warms up. Each of these returns false, on every worker, if memory runs out. */
bool workload_open(workload *job, const options *chosen, const recipe *how, pool *memory);
/* The timed part. */
bool workload_run(workload *job, uint64_t iterations);

/* The digest of the last run's answer. */
uint64_t workload_result(workload *job);
void workload_close(workload *job);
