#pragma once

#include "cli/cli.h"

typedef enum { COMMAND_LIST, COMMAND_EVAL, COMMAND_BENCH, COMMAND_MACHINE, COMMAND_PARAMETERS, COMMAND_COUNT } command;
typedef enum { OP_MUL, OP_EXP, OP_COUNT } operation;

extern const char *const command_names[COMMAND_COUNT];
extern const char *const operation_names[OP_COUNT];

enum { MAX_WORKERS = 1024 };

typedef struct options {
    command command;
    bool help, version;

    const engine *engine;
    exp_method exp;
    isa ceiling;
    method method;
    uint64_t threads, block, batch, delay_ns; /* 0 if not given */
    bool blocking;
    bool unbound; /* --cpus any */
    size_t cpu_count;
    int cpus[MAX_WORKERS];

    const char *input;

    operation op;
    uint64_t bits, exp_bits, seed, samples;
    double min_time;
    bool print_case, profile;
} options;

/* Complains and returns STATUS_BAD_INPUT on the first bad argument. */
status options_parse(options *chosen, const program *self, int argc, char **argv);

void print_help(const program *self);
