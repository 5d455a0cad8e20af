/* How a file becomes RSA's blocks, which libcrypto pads. docs/rsa.md gives the formats. */
#pragma once

#include "cli/options.h"

enum { DIGEST_BYTES = 32 };

/* Takes the blocks of one file, in order. Set the first two fields. */
typedef struct padder {
    padding scheme;
    size_t bytes; /* of a block */
    bool has_previous;
    /* Of OAEP: whether this is the last block, and the digest of the one before. */
    unsigned char label[1 + DIGEST_BYTES];
} padder;

/* The most bytes of the file that a block holds. 0 if the key is too short. */
size_t padder_room(const padder *self);

/* Returns false if there are no random bytes. */
bool padder_pad(padder *self, unsigned char *block, const unsigned char *message, size_t length, bool is_last);

/* Returns the message's length, or -1 if the padding is wrong. No branch and no address depends on the block's bytes,
 * since whoever learns why blocks are refused can decrypt without the key. */
int padder_unpad(padder *self, unsigned char *message, const unsigned char *block, bool is_last);

/* Pads the SHA-256 of the rest of the file by PKCS#1 v1.5. Returns false if that cannot be read. */
bool pad_for_signing(unsigned char *block, size_t bytes, FILE *file);
