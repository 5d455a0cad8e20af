#include "cli/text/hex.h"

void hex_print(FILE *file, number x) {
    fprintf(file, "%llx", x.length ? (unsigned long long)x.words[x.length - 1] : 0);
    for (size_t j = x.length; j > 1; j--) fprintf(file, "%0*llx", HEX_PER_WORD, (unsigned long long)x.words[j - 2]);
}

int hex_value(int c) {
    if (c >= '0' && c <= '9') return c - '0';
    if (c >= 'a' && c <= 'f') return c - 'a' + 10;
    if (c >= 'A' && c <= 'F') return c - 'A' + 10;
    return -1;
}

number hex_pack(word *r, const unsigned char *digits, size_t count) {
    size_t length = ceil_div(count, HEX_PER_WORD);
    words_zero(r, length);
    for (size_t i = 0; i < count; i++) r[i / HEX_PER_WORD] |= (word)digits[count - 1 - i] << 4 * (i % HEX_PER_WORD);
    return number_of(r, length);
}
