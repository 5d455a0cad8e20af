/* The commands that run on a team. A status is the leader's to report: other workers only stop with it. */
#pragma once

#include "cli/calm/watch.h"
#include "cli/machine/placement.h"
#include "cli/options.h"
#include "rsa/rsa.h"

enum { RECORD_SCHEMA = 1 };

status run_eval(const program *self, const options *chosen, const recipe *how);

typedef struct measurement {
    uint64_t iterations;
    uint64_t *samples_ns;
    uint64_t result; /* mod 2^61 - 1 */
    engine_report report;
    /* With --calm: the first sample, which did not wait, and what the witness saw. */
    uint64_t ordinary_ns;
    calm_record calm;

    /* With --profile: further samples, and each used worker's share of their sum. */
    uint64_t *profiled_samples_ns;
    profile *accounts;
    size_t account_count;

    pool memory;
} measurement;

/* The caller frees taken->memory, whatever the status. */
status run_bench(const program *self, const options *chosen, const recipe *how, team *workers, watch guard,
                 measurement *taken);
/* Like print_parameters, false if the output cannot be written. */
bool print_record(const options *chosen, const measurement *taken, const worker_place *places, int workers);
status print_case(const program *self, const options *chosen);

/* In nanoseconds. */
typedef struct machine_parameters {
    const char *kernel;
    double ctu_ns, single_ctu_ns, row_ns, add_ns;
    double ttu_ns, message_ns, barrier_ns, gather_ns, g_ns, l_ns;
    double runtime_barrier_ns, region_ns; /* OpenMP's own */
} machine_parameters;

status run_parameters(const program *self, const options *chosen, team *workers, machine_parameters *found);
bool print_parameters(const machine_parameters *found, const calm_record *calm, const worker_place *places,
                      int workers);

status run_rsa_keygen(const program *self, const options *chosen, const recipe *alone, team *workers);
status run_rsa_transform(const program *self, const options *chosen, const recipe *how, team *workers);
void warn_of_short_key(const program *self, size_t bits);

static inline rsa_job rsa_job_for(const options *chosen, const rsa_key *key, const recipe *how, team *workers) {
    return (rsa_job){.key = key,
                     .how = how,
                     .draw = system_random,
                     .without_crt = chosen->no_crt,
                     .halves = chosen->split == SPLIT_HALVES ? workers : NULL};
}

status run_machine(const program *self, const options *chosen, team *workers);
