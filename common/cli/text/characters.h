/* The ASCII in a text file, be it UTF-8, or UTF-16 with a byte-order mark, and whatever its line ends. It never reads
 * past the end of a line, so that a pipe gets its answer at once. */
#pragma once

#include <stdio.h>

typedef struct characters {
    FILE *file;
    int first_byte; /* of the file. 0xff and 0xfe start UTF-16 */
    int last;
} characters;

/* A unit of UTF-16, or else a byte. Only UTF-8's byte-order mark and no-break space need their bytes joined. */
static inline int characters_unit(characters *source) {
    int c = getc_unlocked(source->file);
    if (!source->first_byte) source->first_byte = c;
    if (c != EOF && source->first_byte == 0xff) return c | (getc_unlocked(source->file) & 0xff) << 8;
    if (c != EOF && source->first_byte == 0xfe) return c << 8 | (getc_unlocked(source->file) & 0xff);
    while (c == 0xc2 || c == 0xef || c == 0xefbb) {
        int next = getc_unlocked(source->file);
        if (next < 0x80) return ungetc(next, source->file), 0x80;
        c = c << 8 | next;
    }
    return c;
}

/* Every line end is '\n', and all that is not ASCII is above 0x7f. */
static inline int characters_next(characters *source) {
    int c = characters_unit(source);
    while (c == 0xfeff || c == 0xefbbbf || (c == '\n' && source->last == '\r')) {
        source->last = c;
        c = characters_unit(source);
    }
    source->last = c;
    return c == '\r' ? '\n' : c == 0xa0 || c == 0xc2a0 ? ' ' : c;
}
