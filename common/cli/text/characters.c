#include "cli/text/characters.h"

enum { BYTE_ORDER_MARK = 0xfeff };

/* Consumes the next byte only if its bits under `mask` are `wanted`. Returns it, or EOF. */
static int take_if(FILE *file, int mask, int wanted) {
    int byte = getc_unlocked(file);
    if (byte == EOF || (byte & mask) == wanted) return byte;
    ungetc(byte, file);
    return EOF;
}

static int finish_utf8(FILE *file, int lead) {
    if (lead < 0x80) return lead;
    if (lead < 0xc2 || lead > 0xf4) return NOT_TEXT;
    int following = 1 + (lead >= 0xe0) + (lead >= 0xf0);
    int code = lead & (0x3f >> following);
    while (following--) {
        int byte = take_if(file, 0xc0, 0x80);
        if (byte == EOF) return NOT_TEXT;
        code = code << 6 | (byte & 0x3f);
    }
    return code < 0x80 ? NOT_TEXT : code;
}

static int next_code_point(characters *source) {
    int first = getc_unlocked(source->file);
    if (first == EOF) return EOF;
    if (source->encoding == ENCODING_UNKNOWN) {
        source->encoding = ENCODING_UTF8;
        if (first >= 0xfe && take_if(source->file, 0xff, first ^ 1) != EOF) {
            source->encoding = first == 0xff ? ENCODING_UTF16_LITTLE : ENCODING_UTF16_BIG;
            return BYTE_ORDER_MARK;
        }
    }
    if (source->encoding == ENCODING_UTF8) return finish_utf8(source->file, first);
    int second = getc_unlocked(source->file);
    if (second == EOF) return NOT_TEXT;
    return source->encoding == ENCODING_UTF16_LITTLE ? second << 8 | first : first << 8 | second;
}

int characters_next(characters *source) {
    for (;;) {
        int code = next_code_point(source);
        bool ends_pair = code == '\n' && source->after_return;
        source->after_return = code == '\r';
        if (code != BYTE_ORDER_MARK && !ends_pair) return code == '\r' ? '\n' : code;
    }
}
