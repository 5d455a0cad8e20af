#include <errno.h>

#include "cli/commands/commands.h"
#include "cli/commands/question.h"
#include "cli/text/hex.h"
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
    for (size_t i = 0; i < MAX_OPERANDS && asked.kind < ASK_NOTHING; i++)
        team_broadcast(workers, lines->operands[i], asked.lengths[i] * sizeof(word));
    return asked;
}

static bool answer(const recipe *how, question asked, word *const *operands) {
    number x = {operands[0], asked.lengths[0]};
    number y = {operands[1], asked.lengths[1]};
    number n = {operands[2], asked.lengths[2]};
    word *r = operands[0];
    if (!(asked.kind == ASK_MUL ? modular_multiply(how, r, x, y, n) : modular_power(how, r, x, y, n, NULL)))
        return false;
    if (team_leads(how->team)) {
        hex_print(stdout, number_of(r, n.length));
        putchar('\n');
    }
    return true;
}

static status answer_all(const program *self, const recipe *how, parser *lines, const char *name) {
    bool leads = team_leads(how->team);
    for (;;) {
        question asked = share_question(how->team, lines);
        if (asked.kind == ASK_NOTHING) return STATUS_OK;
        if (asked.kind == ASK_BADLY)
            return leads ? complain(self, STATUS_BAD_INPUT, "%s, line %llu: %s", name, lines->line, lines->problem)
                         : STATUS_BAD_INPUT;
        if (!answer(how, asked, lines->operands)) return leads ? out_of_memory(self) : STATUS_FAILED;
        if (!team_agree(how->team, !leads || !fflush(stdout))) return STATUS_FAILED;
    }
}

status run_eval(const program *self, const options *chosen, const recipe *how) {
    bool leads = team_leads(how->team);
    bool from_file = chosen->input && strcmp(chosen->input, "-") != 0;
    FILE *file = leads && from_file ? fopen(chosen->input, "rb") : stdin;
    if (!file) complain(self, STATUS_BAD_INPUT, "cannot open %s: %s", chosen->input, strerror(errno));
    if (!team_agree(how->team, file != NULL) || !file) return STATUS_BAD_INPUT;

    pool memory = {0};
    parser lines;
    parser_start(&lines, file, &memory);
    status outcome = STATUS_FAILED;
    if (team_agree(how->team, !memory.failed))
        outcome = answer_all(self, how, &lines, from_file ? chosen->input : "standard input");
    else if (leads)
        out_of_memory(self);
    pool_free(&memory);
    if (file != stdin) fclose(file);
    return outcome;
}
