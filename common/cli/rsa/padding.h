/* How a file is cut into blocks for encryption. docs/rsa.md gives both formats. */
#pragma once

#include "cli/options.h"
#include "cli/rsa/blocks.h"

/* Takes the blocks of one file, in order. Set the first two fields. */
typedef struct padder {
    padding scheme;
    size_t bytes; /* of a block */
    bool has_previous;
    unsigned char previous[DIGEST_BYTES]; /* the digest of the previous padded block */
} padder;

/* The most bytes of the file that a block holds. 0 if the key is too short. */
size_t padder_room(const padder *self);

/* False if the source of randomness fails. */
bool padder_pad(padder *self, unsigned char *block, const unsigned char *message, size_t length, bool is_last,
                random_source *draw);

/* Where the message starts in the block, which this may change. 0 if the padding is wrong. No branch and no address
 * depends on the block's bytes, since whoever learns why blocks are refused can decrypt without the key. */
size_t padder_unpad(padder *self, unsigned char *block, bool is_last);
