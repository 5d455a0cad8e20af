/* The commands that run on a team. A status is the leader's to report: other workers only stop with it. */
#pragma once

#include "cli/machine/placement.h"
#include "cli/options.h"
#include "rsa/rsa.h"

enum { RECORD_SCHEMA = 1 };

status run_eval(const program *self, const options *chosen, const recipe *how);

/* Every process calls this, outside the team, and gets the same status. */
struct session;
status run_bench(const struct session *run);

void print_case(const options *chosen);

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
