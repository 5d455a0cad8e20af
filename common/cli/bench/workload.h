/* One operation of bench, split into what is timed and what is not. */
#pragma once

#include "cli/bench/operands.h"
#include "rsa/rsa.h"

typedef struct workload {
    const options *chosen;
    recipe how;
    team *workers; /* the whole team, of which `how` may have one worker alone */
    operands given;
    word *answer;
    size_t answer_length;
    engine_report report;

    context *ctx; /* for mul */
    element *a, *b, *x;
    uint64_t chain_length;

    rsa_key key;
    rsa_job rsa;
    bool failed_its_check;
} workload;

/* Sets up and warms up. */
void workload_open(workload *job, const options *chosen, const recipe *how, team *workers, pool *memory);
/* The timed part. The harness has callgrind count the instructions under this name. */
void workload_run(workload *job, uint64_t iterations);

/* The digest of the last run's answer, or the sum of the digests if each worker has its own block. */
uint64_t workload_result(workload *job);
void workload_close(workload *job);
