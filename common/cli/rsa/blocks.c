#include "cli/rsa/blocks.h"

number block_to_number(word *r, size_t length, const unsigned char *block, size_t bytes) {
    words_zero(r, length);
    for (size_t i = 0; i < bytes; i++) words_place_field(r, length, 8 * i, block[bytes - 1 - i]);
    return number_of(r, length);
}

void block_from_number(unsigned char *block, size_t bytes, number x) {
    for (size_t i = 0; i < bytes; i++) block[bytes - 1 - i] = (unsigned char)number_field(x, 8 * i, 8);
}

bool block_pad(unsigned char *block, size_t bytes, const unsigned char *message, size_t length, random_source *draw) {
    size_t separator = bytes - length - 1;
    if (!draw(block, separator)) return false;
    for (size_t i = 2; i < separator; i++)
        while (!block[i])
            if (!draw(&block[i], 1)) return false;
    block[0] = block[separator] = 0;
    block[1] = 2;
    memcpy(block + separator + 1, message, length);
    return true;
}

size_t block_unpad(const unsigned char *block, size_t bytes) {
    if (bytes < PADDING_BYTES || block[0] != 0 || block[1] != 2) return 0;
    const unsigned char *separator = memchr(block + 2, 0, bytes - 2);
    size_t start = separator ? (size_t)(separator - block) + 1 : 0;
    return start >= PADDING_BYTES ? start : 0;
}

void block_for_signing(unsigned char *block, size_t bytes, const unsigned char digest[DIGEST_BYTES]) {
    static const unsigned char names_sha256[] = {0x30, 0x31, 0x30, 0x0d, 0x06, 0x09, 0x60, 0x86, 0x48, 0x01,
                                                 0x65, 0x03, 0x04, 0x02, 0x01, 0x05, 0x00, 0x04, 0x20};
    size_t separator = bytes - DIGEST_BYTES - sizeof names_sha256 - 1;
    memset(block, 0xff, separator);
    block[0] = block[separator] = 0;
    block[1] = 1;
    memcpy(block + separator + 1, names_sha256, sizeof names_sha256);
    memcpy(block + bytes - DIGEST_BYTES, digest, DIGEST_BYTES);
}
