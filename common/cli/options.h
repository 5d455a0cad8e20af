/* What the command line asked for. A launch of several points has a list of these, one for each point. */
#pragma once

#include "cli/program.h"
#include "rsa/rsa.h"

typedef enum {
    COMMAND_LIST,
    COMMAND_EVAL,
    COMMAND_BENCH,
    COMMAND_MACHINE,
    COMMAND_PARAMETERS,
    COMMAND_RSA, /* which one of the rest follows */
    COMMAND_KEYGEN,
    COMMAND_ENCRYPT,
    COMMAND_DECRYPT,
    COMMAND_SIGN,
    COMMAND_VERIFY,
    COMMAND_COUNT
} command;
typedef enum { OP_MUL, OP_EXP, OP_PRIME, OP_RSA_PUBLIC, OP_RSA_PRIVATE, OP_COUNT } operation;

typedef enum { PADDING_OAEP, PADDING_PKCS1, PADDING_COUNT } padding;

extern const char *const split_names[SPLIT_COUNT];
typedef enum { BY_MESSAGES, BY_WINDOW, TRANSPORT_COUNT } transport;

extern const char *const transport_names[TRANSPORT_COUNT];
extern const char *const command_names[COMMAND_COUNT];
extern const char *const operation_names[OP_COUNT];

enum { MAX_WORKERS = 1024, MAX_POINTS = 256 };

typedef struct options {
    command command;
    bool help, version;
    bool blocking;
    bool unbound; /* --cpus any */

    const engine *engine;
    const char *engine_file; /* of --load */
    engine loaded;
    const char *assignments[MB_MOST_PARAMETERS]; /* of --parameter, up to the first NULL */
    parameter_values parameters;
    exp_method exp;
    isa ceiling;
    method method;
    transport transport;
    uint64_t threads, threads_per_rank, block, batch, delay_ns; /* 0 if not given */
    size_t cpu_count;
    int cpus[MAX_WORKERS];

    const char *input, *output, *public_output, *key, *signature, *records;
    rsa_split split;
    padding padding;
    bool no_crt, no_table, pkcs1, force;
    uint64_t prime_skips[2];

    operation op;
    uint64_t bits, exp_bits, seed, samples;
    uint64_t traced_products; /* of --trace */
    double min_time;
    double wait_budget; /* the seconds of --calm */
    bool watched;       /* it was given */
    bool print_case, profile, pairs;

    /* bench can time several points. The first holds the flags that concern the whole launch. */
    bool joins_previous; /* it takes its turns beside that point */
    bool is_solo;        /* the leader alone runs it */
    struct options *next;
} options;

static inline int threads_in_rank(const options *chosen) {
    return chosen->threads_per_rank ? (int)chosen->threads_per_rank : 1;
}

static inline bool is_probe(const options *chosen) { return chosen->command == COMMAND_PARAMETERS; }
static inline bool is_measurement(const options *chosen) {
    return chosen->command == COMMAND_BENCH || is_probe(chosen);
}

static inline bool is_rsa_operation(operation op) { return op == OP_RSA_PUBLIC || op == OP_RSA_PRIVATE; }

static inline bool uses_private_key(const options *chosen) {
    return chosen->command == COMMAND_DECRYPT || chosen->command == COMMAND_SIGN || chosen->op == OP_RSA_PRIVATE;
}

/* Whether each worker has work of its own, and runs the engine alone. */
static inline bool workers_go_alone(const options *chosen) {
    return chosen->command == COMMAND_KEYGEN || chosen->op == OP_PRIME || chosen->split != SPLIT_PRODUCT;
}

/* Otherwise the leader calls the engine, which may fork threads of its own. */
static inline bool needs_every_worker(const options *chosen) {
    return !chosen->is_solo && (chosen->engine->style == SPMD || workers_go_alone(chosen) || is_probe(chosen));
}

/* Both complain and return STATUS_BAD_INPUT on the first bad argument. The second loads any --load. */
status options_parse(options *chosen, const program *self, int argc, char **argv);
status options_complete(options *chosen, const program *self);
void options_free(options *chosen);

void print_help(const program *self);
