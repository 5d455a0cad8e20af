/* Flags are matched whole: an abbreviation that works today could turn ambiguous in a later release. */
#include "cli/flags.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "exp/exp.h"

enum {
    MAX_ENGINES = 32,
    MAX_SAMPLES = 10000,
    MAX_TRACED_PRODUCTS = 100,
    MAX_SECONDS = 3600,
    MAX_DELAY_NS = 1000000000
};

enum { WHOLE_LAUNCH = 1 << COMMAND_COUNT }; /* among a flag's commands: it holds for all points, wherever it stands */

typedef struct flag flag;
typedef struct {
    const program *program;
    options *chosen;
    const flag *flag;
    const char *value;
} argument;

struct flag {
    const char *name, *value, *help; /* a switch has no value */
    unsigned commands;
    status (*read)(const argument *given);
    size_t field; /* offset in options, for the readers that serve several flags */
    uint64_t least, most;
    const char *const *choices; /* `most` names, whose place is stored */
};

status choose_name(const program *self, const char *what, const char *value, const char *const *names, size_t count,
                   size_t *index) {
    char known[512] = "";
    for (*index = 0; *index < count; ++*index) {
        if (!strcmp(value, names[*index])) return STATUS_OK;
        size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, "%s%s", used ? ", " : "", names[*index]);
    }
    return complain(self, STATUS_BAD_INPUT, "unknown %s '%.60s'. The choices are %s", what, value, known);
}

static status select_engine(const program *self, options *chosen, const char *name) {
    const char *names[MAX_ENGINES] = {0};
    size_t count = 0;
    for (; count < MAX_ENGINES && program_engine(self, count); count++)
        names[count] = program_engine(self, count)->name;
    size_t index = 0;
    status outcome = choose_name(self, "--alg", name, names, count, &index);
    chosen->engine = program_engine(self, index);
    return outcome;
}

status start_options(options *chosen, const program *self, command doing) {
    *chosen =
        (options){.command = doing, .ceiling = ISA_COUNT - 1, .bits = 2048, .seed = 1, .samples = 5, .min_time = 0.05};
    return select_engine(self, chosen, self->default_engine);
}

static status start_point(const argument *given) {
    options *point = malloc(sizeof *point);
    need_memory(point != NULL);
    given->chosen->next = point;
    status outcome = start_options(point, given->program, COMMAND_BENCH);
    point->joins_previous = !strcmp(given->flag->name, "--with");
    return outcome;
}

/* Returns the member of the options that this flag sets. */
static void *field_of(const argument *given) { return (char *)given->chosen + given->flag->field; }

static status read_engine(const argument *given) { return select_engine(given->program, given->chosen, given->value); }

static status read_choice(const argument *given) {
    const flag *spec = given->flag;
    size_t index = 0;
    status outcome = choose_name(given->program, spec->name, given->value, spec->choices, (size_t)spec->most, &index);
    *(unsigned *)field_of(given) = (unsigned)index; /* an enum */
    return outcome;
}

static status read_kernel(const argument *given) {
    if (read_choice(given)) return STATUS_BAD_INPUT;
    if (isa_available(given->chosen->ceiling)) return STATUS_OK;
    return complain(given->program, STATUS_BAD_INPUT, "--kernel %s: this CPU lacks those instructions", given->value);
}

/* Reads decimal digits. Returns where they end, or NULL if there are none or they overflow. */
static const char *scan_whole_number(const char *text, uint64_t *value) {
    if (!isdigit((unsigned char)*text)) return NULL;
    char *end = NULL;
    errno = 0;
    *value = strtoull(text, &end, 10);
    return errno ? NULL : end;
}

static status read_count(const argument *given) {
    const flag *spec = given->flag;
    uint64_t *value = field_of(given);
    const char *end = scan_whole_number(given->value, value);
    if (end && !*end && *value >= spec->least && *value <= spec->most) return STATUS_OK;
    return complain(given->program, STATUS_BAD_INPUT,
                    "%s needs a whole number from %" PRIu64 " to %" PRIu64 ", not '%.60s'", spec->name, spec->least,
                    spec->most, given->value);
}

static status read_seconds(const argument *given) {
    char *end = NULL;
    double seconds = strtod(given->value, &end);
    *(double *)field_of(given) = seconds;
    if (end != given->value && !*end && seconds >= 0 && seconds <= MAX_SECONDS) return STATUS_OK;
    return complain(given->program, STATUS_BAD_INPUT, "%s needs seconds from 0 to %d, such as 0.05, not '%.60s'",
                    given->flag->name, MAX_SECONDS, given->value);
}

static status read_wait_budget(const argument *given) {
    given->chosen->watched = true;
    return read_seconds(given);
}

static bool scan_cpu_list(options *chosen, const char *text) {
    for (;; text++) {
        uint64_t first = 0;
        text = scan_whole_number(text, &first);
        uint64_t last = first;
        if (text && *text == '-') text = scan_whole_number(text + 1, &last);
        if (!text || last < first || last >= MAX_CPUS || chosen->cpu_count + (last - first) >= MAX_WORKERS)
            return false;
        while (first <= last) chosen->cpus[chosen->cpu_count++] = (int)first++;
        if (*text != ',') return !*text;
    }
}

static status read_cpus(const argument *given) {
    given->chosen->cpu_count = 0;
    given->chosen->unbound = !strcmp(given->value, "any");
    if (given->chosen->unbound || scan_cpu_list(given->chosen, given->value)) return STATUS_OK;
    return complain(given->program, STATUS_BAD_INPUT,
                    "--cpus needs 'any', or up to %d CPU numbers below %d such as 0,2,4-7, not '%.60s'", MAX_WORKERS,
                    MAX_CPUS, given->value);
}

static status read_path(const argument *given) {
    *(const char **)field_of(given) = given->value;
    return STATUS_OK;
}

static status keep_assignment(const argument *given) {
    for (const char **slot = given->chosen->assignments; slot < given->chosen->assignments + MB_MOST_PARAMETERS; slot++)
        if (!*slot) {
            *slot = given->value;
            return STATUS_OK;
        }
    return complain(given->program, STATUS_BAD_INPUT, "the limit is %d of --parameter", MB_MOST_PARAMETERS);
}

static status read_assignment(options *chosen, const program *self, const char *text) {
    const mb_parameter *list = engine_parameters(chosen->engine);
    const char *equals = strchr(text, '=');
    if (!list->name) return complain(self, STATUS_BAD_INPUT, "--parameter: %s has none", chosen->engine->name);
    if (!equals) return complain(self, STATUS_BAD_INPUT, "--parameter needs NAME=VALUE, not '%.60s'", text);
    const char *names[MB_MOST_PARAMETERS];
    size_t count = 0;
    for (; list[count].name; count++) names[count] = list[count].name;
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)min_size((size_t)(equals - text), sizeof name - 1), text);
    size_t place = 0;
    if (choose_name(self, "parameter", name, names, count, &place)) return STATUS_BAD_INPUT;
    chosen->parameters.is_given[place] = true;
    flag as_flag = {.name = name,
                    .field = offsetof(options, parameters.at) + place * sizeof(uint64_t),
                    .least = list[place].least,
                    .most = list[place].most};
    return read_count(&(argument){self, chosen, &as_flag, equals + 1});
}

status read_parameters(options *chosen, const program *self) {
    for (size_t i = 0; i < MB_MOST_PARAMETERS && chosen->assignments[i]; i++)
        if (read_assignment(chosen, self, chosen->assignments[i])) return STATUS_BAD_INPUT;
    return STATUS_OK;
}

static status set_switch(const argument *given) {
    *(bool *)field_of(given) = true;
    return STATUS_OK;
}

static const char *const method_names[METHOD_COUNT] = {"best", "words", "doubles", "digits52", "fft"};
static const char *const padding_names[PADDING_COUNT] = {"oaep", "pkcs1"};

#define FIELD(name) offsetof(options, name)
#define AMONG(name, names) FIELD(name), 0, COUNT_OF(names), (names)
/* --help lists them in this order, under their commands. */
static const flag flags[] = {
    {"--alg", "NAME", "the engine. list names them", COMPUTING_COMMANDS | 1 << COMMAND_MACHINE, .read = read_engine},
    {"--load", "FILE", "an own engine from a run folder's engines/, in place of --alg",
     COMPUTING_COMMANDS | 1 << COMMAND_MACHINE, read_path, .field = FIELD(engine_file)},
    {"--exp", "METHOD", "window (default), bin (right-to-left binary) or sdr (signed digits)", COMPUTING_COMMANDS,
     read_choice, AMONG(exp, exp_method_names)},
    {"--block", "Q", "pshs: columns in a block (default: words / workers)", COMPUTING_COMMANDS, read_count,
     .field = FIELD(block), 1, MAX_BITS},
    {"--batch", "K", "pfios, pshs: words of M in a message (default: tuned; as published: 1)", COMPUTING_COMMANDS,
     read_count, .field = FIELD(batch), 1, MAX_BITS},
    {"--parameter", "NAME=VALUE", "one of the engine's own. machine --alg NAME lists them", COMPUTING_COMMANDS,
     .read = keep_assignment},
    {"--delay-ns", "D", "make every transfer arrive D ns later", COMPUTING_COMMANDS, read_count,
     .field = FIELD(delay_ns), 0, MAX_DELAY_NS},
    {"--transport", "HOW", "MPI: messages (default) or window", COMPUTING_COMMANDS, read_choice,
     AMONG(transport, transport_names)},
    {"--method", "NAME", "auto: best (default), words, doubles, digits52 or fft", COMPUTING_COMMANDS, read_choice,
     AMONG(method, method_names)},
    {"--kernel", "SET", "the highest instruction set to use: portable, adx, avx2 or ifma (default: the best here)",
     TEAM_COMMANDS, read_kernel, AMONG(ceiling, isa_names)},
    {"--threads", "P", "OpenMP threads, up to 1024 (default: OMP_NUM_THREADS, else the usable cores)",
     TEAM_COMMANDS | WHOLE_LAUNCH, read_count, .field = FIELD(threads), 1, MAX_WORKERS},
    {"--threads-per-rank", "T", "MPI: workers in each rank (default 1)", TEAM_COMMANDS | WHOLE_LAUNCH, read_count,
     .field = FIELD(threads_per_rank), 1, MAX_WORKERS},
    {"--cpus", "LIST", "bind each host's workers to these CPUs, such as 0,2,4-7, or to 'any' (default: a core each)",
     TEAM_COMMANDS | WHOLE_LAUNCH, .read = read_cpus},
    {"--blocking", "", "MPI: wait in blocking calls, without polling", TEAM_COMMANDS | WHOLE_LAUNCH, set_switch,
     .field = FIELD(blocking)},
    {"--input", "FILE", "in place of standard input, which an MPI launcher may not pass on whole", EVAL, read_path,
     .field = FIELD(input)},
    {"--answers", "FILE", "a new file for the answers", EVAL, read_path, .field = FIELD(output)},
    {"--key", "FILE", "an RSA key", TRANSFORMS, read_path, .field = FIELD(key)},
    {"--in", "FILE", "the message or ciphertext", TRANSFORMS, read_path, .field = FIELD(input)},
    {"--out", "FILE", "the result", WRITERS, read_path, .field = FIELD(output)},
    {"--force", "", "let --out replace a file, unless that is an input", TRANSFORMS & ~VERIFY, set_switch,
     .field = FIELD(force)},
    {"--signature", "FILE", "to verify", VERIFY, read_path, .field = FIELD(signature)},
    {"--public-out", "FILE", "for the public key", KEYGEN, read_path, .field = FIELD(public_output)},
    {"--pkcs1", "", "write PKCS#1, and not PKCS#8", KEYGEN, set_switch, .field = FIELD(pkcs1)},
    {"--padding", "NAME", "oaep (default), or pkcs1, which cannot tell that a file was cut",
     1 << COMMAND_ENCRYPT | 1 << COMMAND_DECRYPT, read_choice, AMONG(padding, padding_names)},
    {"--no-crt", "", "do without the Chinese remainder theorem", BENCH | TRANSFORMS, set_switch,
     .field = FIELD(no_crt)},
    {"--split", "HOW", "what RSA shares out: product (default), halves or blocks", BENCH | TRANSFORMS, read_choice,
     AMONG(split, split_names)},
    {"--no-table", "", "prime: do not sieve first", BENCH, set_switch, .field = FIELD(no_table)},
    {"--p-skip", "K", "start the search for RSA's p K further on", BENCH, read_count, .field = FIELD(prime_skips[0]), 0,
     INT32_MAX},
    {"--q-skip", "K", "the same for q", BENCH, read_count, .field = FIELD(prime_skips[1]), 0, INT32_MAX},
    {"--op", "OP", "mul (default), exp, rsa-public, rsa-private or prime", BENCH, read_choice,
     AMONG(op, operation_names)},
    {"--exp-bits", "E", "of the exponent (default: --bits)", BENCH, read_count, .field = FIELD(exp_bits), 1, MAX_BITS},
    {"--seed", "S", "of the operands (default 1)", BENCH, read_count, .field = FIELD(seed), 0, UINT64_MAX},
    {"--samples", "K", "how many (default 5)", BENCH, read_count, .field = FIELD(samples), 1, MAX_SAMPLES},
    {"--min-time", "T", "seconds for a sample (default 0.05)", BENCH, read_seconds, .field = FIELD(min_time)},
    {"--print-case", "", "print the operands as a line of eval, and time nothing", BENCH, set_switch,
     .field = FIELD(print_case)},
    {"--then", "", "start another point of this launch", BENCH, .read = start_point},
    {"--with", "", "the same, taking turns with the point before", BENCH, .read = start_point},
    {"--solo", "", "run this point on the first worker, while the others sleep", BENCH, set_switch,
     .field = FIELD(is_solo)},
    {"--profile", "", "also split each worker's time by activity", BENCH, set_switch, .field = FIELD(profile)},
    {"--trace", "K", "the same, with the events of K products", BENCH, read_count, .field = FIELD(traced_products), 1,
     MAX_TRACED_PRODUCTS},
    {"--bits", "B", "of the modulus or the key (default 2048)", BENCH | KEYGEN, read_count, .field = FIELD(bits), 2,
     MAX_BITS},
    {"--calm", "T", "wait up to T seconds in all for undisturbed cores", WHOLE_LAUNCH | BENCH | 1 << COMMAND_PARAMETERS,
     read_wait_budget, .field = FIELD(wait_budget)},
    {"--records", "FILE", "add the records to this file, and print none",
     WHOLE_LAUNCH | BENCH | 1 << COMMAND_PARAMETERS | 1 << COMMAND_MACHINE, read_path, .field = FIELD(records)},
    {"--pairs", "", "also time a cache line between every two cores", 1 << COMMAND_PARAMETERS, set_switch,
     .field = FIELD(pairs)},
};

static const char usage[] =
    "  list        name the engines\n"
    "  eval        answer lines in hexadecimal: mul A B N, exp B E N, inv A N, gcd A B or isprime N\n"
    "  bench       time one operation, and print one line of JSON\n"
    "  rsa         keygen, encrypt, decrypt, sign or verify\n"
    "  machine     describe the hardware and this build\n"
    "  parameters  time a multiply-add, a transfer and a barrier\n\n"
    "Exit status: 0 success, 1 failure or a bad signature, 2 bad usage or input.\n"
    "This is a measuring tool. It is not constant-time, and must not guard real secrets.\n";

static void print_heading(unsigned commands) {
    const char *before = "\nFor ";
    for (unsigned i = 0; i < COMMAND_COUNT; i++) {
        if (!(commands >> i & 1)) continue;
        printf("%s%s", before, command_names[i]);
        before = ", ";
    }
    puts(":");
}

void print_help(const program *self) {
    printf("%s: %s\n\nUsage: %s%s COMMAND [FLAGS]\n\n%s", self->name, self->about, self->launch, self->name, usage);
    unsigned listed = 0;
    for (const flag *entry = flags; entry < flags + COUNT_OF(flags); entry++) {
        unsigned commands = entry->commands & ~(unsigned)WHOLE_LAUNCH;
        if (commands != listed) print_heading(commands);
        listed = commands;
        printf("  %s %-*s %s\n", entry->name, (int)(21 - strlen(entry->name)), entry->value, entry->help);
    }
    printf("\nThe default engine is %s. Try: echo 'exp 2 10 3e9' | %s%s eval\n", self->default_engine, self->launch,
           self->name);
}

/* `text` is "--name" or "--name=value". */
static const flag *find_flag(const program *self, command current, const char *text) {
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)min_size(strcspn(text, "="), sizeof name - 1), text);
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (strcmp(name, flags[i].name) != 0) continue;
        if (flags[i].commands >> current & 1) return &flags[i];
        complain(self, STATUS_BAD_INPUT, "%s does not apply to %s", name, command_names[current]);
        return NULL;
    }
    if (name[0] == '-')
        complain(self, STATUS_BAD_INPUT, "unknown flag '%s'. --help lists them", name);
    else
        complain(self, STATUS_BAD_INPUT, "unexpected argument '%s'%s", name,
                 current == COMMAND_EVAL ? ". Name a file with --input" : "");
    return NULL;
}

status read_flags(options *chosen, const program *self, char **rest) {
    options *point = chosen;
    for (int points = 1; *rest;) {
        const char *text = *rest++;
        argument given = {self, point, find_flag(self, chosen->command, text), NULL};
        if (!given.flag) return STATUS_BAD_INPUT;
        if (given.flag->commands & WHOLE_LAUNCH) given.chosen = chosen;
        const char *equals = strchr(text, '=');
        if (!*given.flag->value) {
            if (equals) return complain(self, STATUS_BAD_INPUT, "%s takes no value", given.flag->name);
        } else {
            given.value = equals ? equals + 1 : *rest++;
            if (!given.value) return complain(self, STATUS_BAD_INPUT, "%s needs a value", given.flag->name);
        }
        if (given.flag->read(&given)) return STATUS_BAD_INPUT;
        if (point->next && ++points > MAX_POINTS)
            return complain(self, STATUS_BAD_INPUT, "the limit is %d points in a launch", MAX_POINTS);
        if (point->next) point = point->next;
    }
    return STATUS_OK;
}
