/* Numbers as hexadecimal text. */
#pragma once

#include <stdio.h>

#include "number/number.h"

enum { HEX_PER_WORD = WORD_BITS / 4 };

/* Lowercase, with no prefix or leading zeros. */
void hex_print(FILE *file, number x);

/* 0 to 15, or -1 if c is no hexadecimal digit. */
int hex_value(int c);

/* Packs digit values, most significant first, into r. */
number hex_pack(word *r, const unsigned char *digits, size_t count);
