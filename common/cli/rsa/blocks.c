#include "cli/rsa/blocks.h"

number block_to_number(word *r, size_t length, const unsigned char *block, size_t bytes) {
    words_zero(r, length);
    for (size_t i = 0; i < bytes; i++) words_place_field(r, length, 8 * i, block[bytes - 1 - i]);
    return number_of(r, length);
}

void block_from_number(unsigned char *block, size_t bytes, number x) {
    for (size_t i = 0; i < bytes; i++) block[bytes - 1 - i] = (unsigned char)number_field(x, 8 * i, 8);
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
