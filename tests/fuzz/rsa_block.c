/* The block decoder against RFC 8017's wording of the rule, and the key reader on the same bytes. */
#include <assert.h>

#include "cli/rsa/blocks.h"
#include "cli/rsa/pem.h"
#include "fuzz.h"

static size_t start_by_the_rule(const uint8_t *block, size_t size) {
    size_t zero = 2;
    while (zero < size && block[zero]) zero++;
    return zero < size && zero - 2 >= 8 && block[0] == 0 && block[1] == 2 ? zero + 1 : 0;
}

static bool not_very_random(void *buffer, size_t bytes) {
    static unsigned char next;
    for (size_t i = 0; i < bytes; i++) ((unsigned char *)buffer)[i] = next++;
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    enum { MOST = RSA_MOST_BITS / 8 };
    if (!size || size > MOST - PADDING_BYTES) return 0;
    assert(block_unpad(data, size) == start_by_the_rule(data, size));

    unsigned char block[MOST];
    word words[KEY_WORDS];
    size_t bytes = size + PADDING_BYTES;
    block_pad(block, bytes, data, size, not_very_random);
    block_from_number(block, bytes, block_to_number(words, KEY_WORDS, block, bytes));
    assert(block_unpad(block, bytes) == PADDING_BYTES && !memcmp(block + PADDING_BYTES, data, size));

    stored_key stored = {0};
    FILE *file = fmemopen((void *)data, size, "rb");
    if (!pem_read(&stored, file)) assert(number_bit(key_view(&stored).n, 0));
    fclose(file);
    return 0;
}
