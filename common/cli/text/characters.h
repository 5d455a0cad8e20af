/* The ASCII in a text file, be it UTF-8, or UTF-16 with a byte-order mark, and whatever its line ends. */
#pragma once

#include <stdio.h>

#include "base/pool.h"

/* Returns the file itself, unless it is UTF-16. That is read whole, and its conversion lasts as long as the pool. */
FILE *text_as_utf8(FILE *file, pool *memory);

typedef struct characters {
    FILE *file; /* in UTF-8 */
    int last;
} characters;

/* Every line end is '\n', and all that is not ASCII is above 0x7f. It never reads past the end of a line, so that a
 * pipe gets its answer at once. */
int characters_next(characters *source);
