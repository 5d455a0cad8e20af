/* Characters from a text file however it was saved: UTF-8 or UTF-16, with or without byte-order marks,
 * and with LF, CRLF or CR. Never reads past the end of a line, so that a pipe gets its answer at once. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

typedef struct characters {
    FILE *file;
    enum { ENCODING_UNKNOWN, ENCODING_UTF8, ENCODING_UTF16_LITTLE, ENCODING_UTF16_BIG } encoding;
    bool after_return;
} characters;

enum { NOT_TEXT = 0xfffd };

/* A code point, with every line end as '\n'. NOT_TEXT for bytes that encode none, and EOF at the end. */
int characters_next(characters *source);
