#ifdef HAVE_CRYPTO
#include "cli/rsa/padding.h"

#include <openssl/sha.h>

/* OAEP:        00, a random seed, the label's digest, zeros, 01, the message. The seed and the rest mask each other.
 * PKCS#1 v1.5: 00, 02, eight or more random bytes that are not zero, 00, the message. */
enum { SEED_AT = 1, LABEL_AT = SEED_AT + DIGEST_BYTES, ZEROS_AT = LABEL_AT + DIGEST_BYTES };
enum { OAEP_BYTES = ZEROS_AT + 1, PKCS1_BYTES = 11 };

size_t padder_room(const padder *self) {
    size_t taken = self->scheme == PADDING_OAEP ? OAEP_BYTES : PKCS1_BYTES;
    return self->bytes > taken ? self->bytes - taken : 0;
}

/* target ^= MGF1(source): the digests of the source, followed by a counter. */
static void mask(unsigned char *target, size_t length, const unsigned char *source, size_t source_length) {
    unsigned char input[MOST_BLOCK_BYTES + 4] = {0};
    unsigned char digest[DIGEST_BYTES];
    memcpy(input, source, source_length);
    for (size_t done = 0; done < length; done += DIGEST_BYTES) {
        input[source_length + 3] = (unsigned char)(done / DIGEST_BYTES); /* at most 127 */
        SHA256(input, source_length + 4, digest);
        for (size_t i = 0; i < min_size(DIGEST_BYTES, length - done); i++) target[done + i] ^= digest[i];
    }
}

static void mask_seed(unsigned char *block, size_t bytes) {
    mask(block + SEED_AT, DIGEST_BYTES, block + LABEL_AT, bytes - LABEL_AT);
}

static void mask_rest(unsigned char *block, size_t bytes) {
    mask(block + LABEL_AT, bytes - LABEL_AT, block + SEED_AT, DIGEST_BYTES);
}

/* A block's label says whether it is the last, and which block came before it. A lone block has the empty label. */
static void label_digest(const padder *self, unsigned char digest[DIGEST_BYTES], bool is_last) {
    unsigned char label[1 + DIGEST_BYTES] = {is_last};
    memcpy(label + 1, self->previous, DIGEST_BYTES);
    SHA256(label, is_last && !self->has_previous ? 0 : sizeof label, digest);
}

static void remember(padder *self, const unsigned char *block) {
    SHA256(block, self->bytes, self->previous);
    self->has_previous = true;
}

bool padder_pad(padder *self, unsigned char *block, const unsigned char *message, size_t length, bool is_last,
                random_source *draw) {
    size_t separator = self->bytes - length - 1;
    memset(block, 0, separator + 1);
    memcpy(block + separator + 1, message, length);
    if (self->scheme == PADDING_PKCS1) {
        block[1] = 2;
        if (!draw(block + 2, separator - 2)) return false;
        for (size_t i = 2; i < separator; i++)
            while (!block[i])
                if (!draw(&block[i], 1)) return false;
        return true;
    }
    if (!draw(block + SEED_AT, DIGEST_BYTES)) return false;
    label_digest(self, block + LABEL_AT, is_last);
    block[separator] = 1;
    mask_rest(block, self->bytes);
    mask_seed(block, self->bytes);
    remember(self, block);
    return true;
}

/* All ones if x is 0, and else 0. The empty assembly keeps the compiler from turning the mask into a branch. */
static size_t if_zero(size_t x) {
    size_t ones = 0 - ((~x & (x - 1)) >> (8 * sizeof x - 1));
    __asm__("" : "+r"(ones));
    return ones;
}

static size_t unpad_pkcs1(const unsigned char *block, size_t bytes) {
    size_t is_right = if_zero(block[0] | (block[1] ^ 2U));
    size_t start = 0;
    for (size_t i = 2; i < PKCS1_BYTES - 1; i++) is_right &= ~if_zero(block[i]);
    for (size_t i = PKCS1_BYTES - 1; i < bytes; i++) start |= if_zero(start) & if_zero(block[i]) & (i + 1);
    return start & is_right;
}

size_t padder_unpad(padder *self, unsigned char *block, bool is_last) {
    if (self->scheme == PADDING_PKCS1) return unpad_pkcs1(block, self->bytes);
    unsigned char expected[DIGEST_BYTES];
    label_digest(self, expected, is_last);
    remember(self, block);
    mask_seed(block, self->bytes);
    mask_rest(block, self->bytes);
    size_t faults = block[0];
    for (size_t i = 0; i < DIGEST_BYTES; i++) faults |= (size_t)(block[LABEL_AT + i] ^ expected[i]);
    size_t start = 0;
    for (size_t i = ZEROS_AT; i < self->bytes; i++) {
        size_t is_separator = if_zero(start) & ~if_zero(block[i]);
        faults |= is_separator & (block[i] ^ 1U);
        start |= is_separator & (i + 1);
    }
    return start & if_zero(faults);
}
#endif
