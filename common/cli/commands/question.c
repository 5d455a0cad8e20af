#include "cli/commands/question.h"

#include <assert.h>
#include <ctype.h>
#include <stdarg.h>

#include "cli/text/hex.h"

enum { MAX_DIGITS = MAX_BITS / 4, LONGEST_NAME = 24 };

static const char *const names[ASK_NOTHING] = {"mul", "exp", "inv", "gcd", "isprime"};
static const char *const operand_names[ASK_NOTHING] = {"ABN", "BEN", "AN", "AB", "N"};

void parser_start(parser *self, FILE *file, pool *memory) {
    *self = (parser){.source.file = file, .next = '\n', .digits = pool_bytes(memory, MAX_DIGITS)};
    for (size_t i = 0; i < MAX_OPERANDS; i++) self->operands[i] = pool_words(memory, MAX_BITS / WORD_BITS);
}

__attribute__((format(printf, 2, 3))) static bool refuse(parser *self, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(self->problem, sizeof self->problem, format, arguments);
    va_end(arguments);
    return false;
}

static void advance(parser *self) { self->next = characters_next(&self->source); }
static bool at_blank(const parser *self) { return self->next == ' ' || self->next == '\t'; }
static bool at_line_end(const parser *self) { return self->next == '\n' || self->next == EOF; }
static bool at_word_end(const parser *self) { return at_blank(self) || at_line_end(self) || self->next == '#'; }
static bool at_visible_ascii(const parser *self) { return self->next > ' ' && self->next < 0x7f; }

static void skip_blanks_and_comment(parser *self) {
    while (at_blank(self)) advance(self);
    if (self->next != '#') return;
    while (!at_line_end(self)) advance(self);
}

static bool refuse_unprintable(parser *self) {
    return refuse(self, "a character here is not ASCII, or this is not text in UTF-8 or in UTF-16 with its mark");
}

static bool read_kind(parser *self, question_kind *kind) {
    char name[LONGEST_NAME + 1] = "";
    for (size_t length = 0; length < LONGEST_NAME && !at_word_end(self); advance(self)) {
        if (!at_visible_ascii(self)) return refuse_unprintable(self);
        name[length++] = (char)tolower(self->next);
    }
    for (*kind = 0; *kind < ASK_NOTHING; ++*kind)
        if (!strcmp(name, names[*kind])) return true;
    return refuse(self, "unknown operation '%s'. A line starts with mul, exp, inv, gcd or isprime", name);
}

static bool read_number(parser *self, char name, word *r, size_t *length) {
    if (self->next == '-') return refuse(self, "%c is negative", name);
    if (self->next == '0') {
        advance(self);
        if (self->next == 'x' || self->next == 'X') {
            advance(self);
            if (at_word_end(self)) return refuse(self, "%c has no digits after 0x", name);
        }
    }
    size_t count = 0;
    for (; !at_word_end(self); advance(self)) {
        int digit = hex_value(self->next);
        if (digit < 0 && !at_visible_ascii(self)) return refuse_unprintable(self);
        if (digit < 0) return refuse(self, "%c holds '%c', which is not a hexadecimal digit", name, self->next);
        if (count == MAX_DIGITS) return refuse(self, "%c is longer than the limit of 2^24 bits", name);
        if (count || digit) self->digits[count++] = (unsigned char)digit;
    }
    *length = hex_pack(r, self->digits, count).length;
    return true;
}

static bool read_line(parser *self, question *asked) {
    if (!read_kind(self, &asked->kind)) return false;
    assert(asked->kind < ASK_NOTHING);
    const char *name = names[asked->kind];
    const char *operands = operand_names[asked->kind];
    size_t count = strlen(operands);
    for (size_t i = 0; i < count; i++) {
        skip_blanks_and_comment(self);
        if (at_line_end(self)) return refuse(self, "%s takes %zu numbers, and %c is missing", name, count, operands[i]);
        if (!read_number(self, operands[i], self->operands[i], &asked->lengths[i])) return false;
    }
    skip_blanks_and_comment(self);
    if (!at_line_end(self)) return refuse(self, "%s takes %zu numbers, and this line has more", name, count);
    if (asked->kind == ASK_INV && !asked->lengths[1]) return refuse(self, "N is zero");
    if (asked->kind != ASK_MUL && asked->kind != ASK_EXP) return true;
    if (!asked->lengths[2]) return refuse(self, "N is zero, and %s needs an odd modulus", name);
    if (self->operands[2][0] % 2 == 0) return refuse(self, "N is even, and %s needs an odd modulus", name);
    return true;
}

question parser_next(parser *self) {
    question asked = {.kind = ASK_NOTHING};
    while (self->next == '\n') {
        self->line++;
        advance(self);
        skip_blanks_and_comment(self);
    }
    if (self->next != EOF && !read_line(self, &asked)) asked.kind = ASK_BADLY;
    return asked;
}
