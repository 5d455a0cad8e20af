/* The command line as a whole: the command, the defaults, and flags that need or exclude each other. */
#include "cli/options.h"

#include <stdlib.h>

#include "cli/flags.h"
#include "cli/own_engine.h"
#include "cli/text/results.h"

const char *const command_names[COMMAND_COUNT] = {"list",   "eval",    "bench",   "machine", "parameters", "rsa",
                                                  "keygen", "encrypt", "decrypt", "sign",    "verify"};
const char *const operation_names[OP_COUNT] = {"mul", "exp", "prime", "rsa-public", "rsa-private"};
const char *const transport_names[TRANSPORT_COUNT] = {"messages", "window"};
const char *const split_names[SPLIT_COUNT] = {"product", "halves", "blocks"};

static const char *missing_file(const options *chosen) {
    unsigned doing = 1U << chosen->command;
    if (doing & TRANSFORMS && !chosen->key) return "--key is missing";
    if (doing & TRANSFORMS && !chosen->input) return "--in is missing";
    if (doing & WRITERS && !chosen->output) return "--out is missing";
    if (doing & VERIFY && !chosen->signature) return "--signature is missing";
    return NULL;
}

static const char *against_threads(const program *self, const options *chosen) {
    if (chosen->threads_per_rank && !self->start_threads) return "--threads-per-rank applies to mpi_pshs alone";
    if (threads_in_rank(chosen) == 1 || chosen->is_solo) return NULL;
    if (chosen->blocking)
        return "--blocking would keep a rank's other threads out of MPI. Drop it, or --threads-per-rank";
    return NULL;
}

static const char *against_window(const program *self, const options *chosen) {
    if (chosen->transport != BY_WINDOW) return NULL;
    if (!self->window_team) return "--transport window applies to mpi_pshs alone, and not under SimGrid";
    if (chosen->blocking) return "--blocking applies to --transport messages alone";
    return threads_in_rank(chosen) > 1 ? "--transport window needs ranks of one thread" : NULL;
}

static const char *conflict_in(const program *self, const options *chosen) {
    bool makes_key = chosen->command == COMMAND_KEYGEN || is_rsa_operation(chosen->op);
    if (makes_key && (chosen->bits < RSA_LEAST_BITS || chosen->bits > RSA_MOST_BITS))
        return "an RSA key has --bits from 512 to 32768";
    if (chosen->op == OP_PRIME && chosen->bits < 3) return "--op prime needs --bits of 3 or more";
    if (chosen->split != SPLIT_PRODUCT && chosen->command == COMMAND_BENCH && !makes_key)
        return "--split applies to RSA alone";
    if (chosen->output && chosen->public_output && !strcmp(chosen->output, chosen->public_output))
        return "--out and --public-out name the same file";
    if (chosen->command == COMMAND_BENCH && makes_key && rsa_refusal(chosen->engine, (size_t)chosen->bits, 0))
        return rsa_refusal(chosen->engine, (size_t)chosen->bits, 0);
    if (chosen->print_case && chosen->op > OP_EXP) return "--print-case applies to --op mul and exp alone";
    if (chosen->pairs && self->start_processes) return "--pairs applies to threads alone";
    if (chosen->traced_products && chosen->op != OP_MUL) return "--trace applies to --op mul alone";
    if (chosen->delay_ns && chosen->engine->style == FORKING)
        return "--delay-ns cannot slow this engine, whose threads share memory directly";
    if (against_window(self, chosen)) return against_window(self, chosen);
    if (missing_file(chosen)) return missing_file(chosen);
    return against_threads(self, chosen);
}

status options_parse(options *chosen, const program *self, int argc, char **argv) {
    *chosen = (options){0};
    for (int i = 1; i < argc; i++) {
        chosen->help |= !strcmp(argv[i], "--help") || !strcmp(argv[i], "-h") || (i == 1 && !strcmp(argv[i], "help"));
        chosen->version |= !strcmp(argv[i], "--version");
    }
    if (chosen->help || chosen->version) return STATUS_OK;
    if (argc < 2 || argv[1][0] == '-')
        return complain(self, STATUS_BAD_INPUT, "a command must come first, such as eval or bench. See --help");

    size_t index = 0;
    char **rest = argv + 1;
    if (choose_name(self, "command", *rest++, command_names, COMMAND_KEYGEN, &index)) return STATUS_BAD_INPUT;
    if (index == COMMAND_RSA) {
        if (choose_name(self, "rsa command", *rest ? *rest : "", command_names + COMMAND_KEYGEN,
                        COMMAND_COUNT - COMMAND_KEYGEN, &index))
            return STATUS_BAD_INPUT;
        index += COMMAND_KEYGEN;
        rest++;
    }
    return start_options(chosen, self, (command)index) ? STATUS_BAD_INPUT : read_flags(chosen, self, rest);
}

static status complete_point(options *point, const program *self) {
    if (is_probe(point)) point->samples = 1;
    point->profile |= point->traced_products > 0;
    if (!point->exp_bits) point->exp_bits = point->bits;
    if (point->engine_file) {
        bool prints_results = !(1U << point->command & (KEYGEN | TRANSFORMS));
        if (prints_results) results_set_apart();
        if (own_engine_load(&point->loaded, self, point->engine_file)) return STATUS_BAD_INPUT;
        point->engine = &point->loaded;
    }
    if (read_parameters(point, self)) return STATUS_BAD_INPUT;
    const char *problem = conflict_in(self, point);
    return problem ? complain(self, STATUS_BAD_INPUT, "%s", problem) : STATUS_OK;
}

status options_complete(options *chosen, const program *self) {
    if (chosen->help || chosen->version) return STATUS_OK;
    uint64_t samples = 0;
    for (options *point = chosen; point; point = point->next) {
        point->threads_per_rank = chosen->threads_per_rank;
        point->blocking = chosen->blocking;
        if (point->joins_previous && point->samples != samples)
            return complain(self, STATUS_BAD_INPUT, "points that --with joins need equal --samples");
        if (point->print_case && chosen->next) return complain(self, STATUS_BAD_INPUT, "--print-case takes one point");
        if (complete_point(point, self)) return STATUS_BAD_INPUT;
        samples = point->samples;
    }
    return STATUS_OK;
}

void options_free(options *chosen) {
    for (options *point = chosen->next, *next = NULL; point; point = next) {
        next = point->next;
        free(point);
    }
}
