#include "cli/text/characters.h"

#include <iconv.h>
#include <stdlib.h>

#include "base/fatal.h"

static void close_file(void *file) { fclose(file); }

FILE *text_as_utf8(FILE *file, pool *memory) {
    int first = ungetc(getc(file), file);
    if (first != 0xff && first != 0xfe) return file; /* these start UTF-16's byte-order mark */

    char *wide = NULL;
    size_t length = 0;
    FILE *copy = open_memstream(&wide, &length);
    need_memory(copy != NULL);
    for (int c = getc(file); c != EOF; c = getc(file)) putc(c, copy);
    need_memory(!ferror(copy) && !fclose(copy));

    iconv_t decoder = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)decoder == -1) fatal("this system cannot convert UTF-16. Save the file as UTF-8");
    size_t room = 2 * length;
    char *text = pool_bytes(memory, room + 1);
    char *end = text;
    iconv(decoder, &(char *){wide}, &length, &end, &room);
    iconv_close(decoder);
    free(wide);
    /* A damaged file must not pass for a shorter one, so it ends in a byte that is not ASCII. */
    *end++ = length || ferror(file) ? '\x80' : '\n';

    FILE *converted = fmemopen(text, (size_t)(end - text), "r");
    need_memory(converted && pool_defer(memory, close_file, converted));
    return converted;
}

/* Takes the next byte if it is that one. */
static bool skip(FILE *file, int wanted) {
    int c = getc_unlocked(file);
    if (c != wanted) ungetc(c, file);
    return c == wanted;
}

int characters_next(characters *source) {
    FILE *file = source->file;
    int c = getc_unlocked(file);
    if (c == '\n' && source->last == '\r') c = getc_unlocked(file);
    while (c == 0xef && skip(file, 0xbb) && skip(file, 0xbf)) c = getc_unlocked(file); /* a byte-order mark */
    source->last = c;
    if (c == 0xc2 && skip(file, 0xa0)) return ' '; /* a no-break space */
    return c == '\r' ? '\n' : c;
}
