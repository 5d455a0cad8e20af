/* The parser of eval lines. It streams, so memory is bounded whatever the length of a line. */
#pragma once

#include "base/pool.h"
#include "cli/text/characters.h"
#include "number/number.h"

enum { MAX_OPERANDS = 3 };

typedef enum { ASK_MUL, ASK_EXP, ASK_INV, ASK_GCD, ASK_ISPRIME, ASK_NOTHING, ASK_BADLY } question_kind;

/* Holds no pointers, so that it can be broadcast. The operands are in the parser. */
typedef struct question {
    question_kind kind;
    size_t lengths[MAX_OPERANDS];
} question;

typedef struct parser {
    characters source;
    int next; /* the character in hand */
    unsigned long long line;
    unsigned char *digits;
    word *operands[MAX_OPERANDS]; /* MAX_BITS each */
    char problem[200];            /* why the answer was ASK_BADLY */
} parser;

void parser_start(parser *self, FILE *file, pool *memory);

/* Skips blank lines and comments. ASK_NOTHING at the end of the file. */
question parser_next(parser *self);
