/* The eval command. The leader reads each line and prints its answer, and the whole team computes it. */
#include <errno.h>

#include "cli/commands/commands.h"
#include "cli/commands/question.h"
#include "cli/machine/system.h"
#include "cli/text/hex.h"
#include "cli/text/results.h"
#include "exp/exp.h"

/* The leader reads a line, and every worker gets its numbers. */
static question share_question(team *workers, parser *lines) {
    question asked = {0};
    if (team_leads(workers)) {
        asked = parser_next(lines);
        if (ferror(lines->source.file)) { /* what was read may be a number cut short */
            asked.kind = ASK_BADLY;
            snprintf(lines->problem, sizeof lines->problem, "cannot read: %s", strerror(errno));
        }
    }
    team_broadcast(workers, &asked, sizeof asked);
    if (asked.kind == ASK_NOTHING || asked.kind == ASK_BADLY) return asked;
    for (size_t i = 0; i < MAX_OPERANDS; i++)
        team_broadcast(workers, lines->operands[i], asked.lengths[i] * sizeof(word));
    return asked;
}

static void print_number(FILE *out, const word *r, size_t length) {
    hex_print(out, number_of(r, length));
    fputc('\n', out);
}

/* The inverse and the divisor use no engine, so the leader works alone. r may be x's own words. */
static void answer_by_euclid(FILE *out, const recipe *how, question_kind kind, word *r, number x, number y) {
    const kernel *rows = kernel_select(how->ceiling);
    size_t length = max_size(x.length, y.length);
    pool memory = {0};
    word *scratch = pool_words(&memory, number_euclid_scratch(length));
    if (kind == ASK_GCD) {
        number_gcd(rows, r, x, y, scratch);
        print_number(out, r, length);
    } else {
        number_divide(rows, NULL, r, x, y, scratch);
        if (number_invert(rows, r, number_of(r, y.length), y, scratch))
            print_number(out, r, y.length);
        else
            fputs("none\n", out);
    }
    pool_free(&memory);
}

static void answer(FILE *out, const recipe *how, question asked, word *const *operands) {
    number x = {operands[0], asked.lengths[0]};
    number y = {operands[1], asked.lengths[1]};
    number n = {operands[2], asked.lengths[2]};
    word *r = operands[0];
    bool leads = team_leads(how->team);
    if (asked.kind == ASK_INV || asked.kind == ASK_GCD) {
        if (leads) answer_by_euclid(out, how, asked.kind, r, x, y);
    } else if (asked.kind == ASK_ISPRIME) {
        bool is_prime = prime_test(how, x, system_random);
        if (leads) fputs(is_prime ? "1\n" : "0\n", out);
    } else {
        need_memory(asked.kind == ASK_MUL ? modular_multiply(how, r, x, y, n) : modular_power(how, r, x, y, n));
        if (leads) print_number(out, r, n.length);
    }
}

static status answer_all(const program *self, const recipe *how, parser *lines, const char *name, FILE *out) {
    bool leads = team_leads(how->team);
    for (;;) {
        question asked = share_question(how->team, lines);
        if (asked.kind == ASK_NOTHING) return STATUS_OK;
        if (asked.kind == ASK_BADLY)
            return leads ? complain(self, STATUS_BAD_INPUT, "%s, line %llu: %s", name, lines->line, lines->problem)
                         : STATUS_BAD_INPUT;
        answer(out, how, asked, lines->operands);
        if (!team_agree(how->team, !leads || !fflush(out))) return STATUS_FAILED;
    }
}

static status answer_input(const program *self, const options *chosen, const recipe *how, FILE *out) {
    bool leads = team_leads(how->team);
    bool from_file = chosen->input && strcmp(chosen->input, "-") != 0;
    FILE *file = leads && from_file ? fopen(chosen->input, "rb") : stdin;
    if (!file) complain(self, STATUS_BAD_INPUT, "cannot open %s: %s", chosen->input, strerror(errno));
    if (!team_agree(how->team, file != NULL) || !file) return STATUS_BAD_INPUT;

    pool memory = {0};
    parser lines;
    parser_start(&lines, leads ? text_as_utf8(file, &memory) : NULL, &memory);
    status outcome = answer_all(self, how, &lines, from_file ? chosen->input : "standard input", out);
    pool_free(&memory);
    if (file != stdin) fclose(file);
    return outcome;
}

status run_eval(const program *self, const options *chosen, const recipe *how) {
    FILE *out = team_leads(how->team) && chosen->output ? fopen(chosen->output, "wx") : results_file();
    if (!out) complain(self, STATUS_BAD_INPUT, "cannot create %s: %s", chosen->output, strerror(errno));
    if (!team_agree(how->team, out != NULL) || !out) return STATUS_BAD_INPUT;
    status outcome = answer_input(self, chosen, how, out);
    if (out == results_file()) return ferror(out) && out != stdout ? cannot_print(self) : outcome;
    bool has_failed = ferror(out);
    return fclose(out) || has_failed ? cannot_print(self) : outcome;
}
