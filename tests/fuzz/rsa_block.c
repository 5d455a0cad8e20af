/* The block decoder against RFC 8017's wording of the rule, and the key reader on the same bytes. */
#include <assert.h>

#include "cli/rsa/bignum.h"
#include "cli/rsa/padding.h"
#include "cli/rsa/pem.h"
#include "fuzz.h"

static int length_by_the_rule(const uint8_t *block, size_t size) {
    size_t zero = 2;
    while (zero < size && block[zero]) zero++;
    return zero < size && zero - 2 >= 8 && block[0] == 0 && block[1] == 2 ? (int)(size - zero - 1) : -1;
}

static bool read_key(stored_key *stored, const void *bytes, size_t size) {
    FILE *file = fmemopen((void *)bytes, size, "rb");
    bool is_accepted = !pem_read(stored, file);
    fclose(file);
    return is_accepted;
}

/* Random bytes are never a key, so they also end the modulus of a public one. It must be read back if it is odd. */
static void check_key_round(const uint8_t *data, size_t size) {
    enum { BYTES = 96, MODULUS_AT = 4 };
    uint8_t der[MODULUS_AT + BYTES + 3] = {0x30, BYTES + 5, 0x02, BYTES, 0x7f, [MODULUS_AT + BYTES] = 0x02, 1, 3};
    size_t used = min_size(size, BYTES - 1);
    memcpy(der + MODULUS_AT + BYTES - used, data, used);
    stored_key stored = {0};
    word words[KEY_WORDS];
    number n = block_to_number(words, KEY_WORDS, der + MODULUS_AT, BYTES);
    assert(read_key(&stored, der, sizeof der) == number_bit(n, 0));
    assert(!number_bit(n, 0) || !number_compare(key_view(&stored).n, n));
}

/* The message comes back, but not from a block that is out of its place. */
static void check_round_trip(padding scheme, size_t overhead, const uint8_t *data, size_t size) {
    unsigned char block[MOST_BLOCK_BYTES];
    unsigned char copy[MOST_BLOCK_BYTES];
    word words[KEY_WORDS];
    const padder fresh = {.scheme = scheme, .bytes = size + overhead};
    padder blocks[] = {fresh, fresh, fresh};
    assert(padder_room(&fresh) == size && padder_pad(&blocks[0], block, data, size, true));
    block_from_number(copy, fresh.bytes, block_to_number(words, KEY_WORDS, block, fresh.bytes));
    assert(padder_unpad(&blocks[1], block, copy, true) == (int)size && !memcmp(block, data, size));
    assert(scheme == PADDING_PKCS1 || padder_unpad(&blocks[2], block, copy, false) < 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    enum { PKCS1_BYTES = 11, OAEP_BYTES = 66 };
    if (!size || size > MOST_BLOCK_BYTES - OAEP_BYTES) return 0;
    unsigned char block[MOST_BLOCK_BYTES];
    if (size > PKCS1_BYTES)
        assert(padder_unpad(&(padder){.scheme = PADDING_PKCS1, .bytes = size}, block, data, true) ==
               length_by_the_rule(data, size));
    if (size > OAEP_BYTES)
        assert(padder_unpad(&(padder){.scheme = PADDING_OAEP, .bytes = size}, block, data, true) < 0);
    check_round_trip(PADDING_PKCS1, PKCS1_BYTES, data, size);
    check_round_trip(PADDING_OAEP, OAEP_BYTES, data, size);

    stored_key stored = {0};
    read_key(&stored, data, size);
    check_key_round(data, size);
    return 0;
}
