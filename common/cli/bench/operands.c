#include "cli/bench/operands.h"

#include "base/random.h"
#include "rsa/rsa.h"

enum { ROLE_N, ROLE_X, ROLE_Y, ODD_PRIMES_BELOW_1000 = 167 };

/* `bits` bits, all random but the highest, which is `top`. */
static word *draw(pool *memory, const options *chosen, unsigned role, size_t bits, word top) {
    size_t length = ceil_div(bits, WORD_BITS);
    word *r = pool_words(memory, length + 1);
    uint64_t state = chosen->seed;
    state = seeded_random(&state) + 4 * chosen->bits + role;
    uint64_t drawn = 0;
    for (size_t j = 0; j < length; j++) {
        size_t offset = j * WORD_BITS % 64;
        if (!offset) drawn = seeded_random(&state);
        r[j] = (word)(drawn >> offset);
    }
    unsigned highest = (bits - 1) % WORD_BITS;
    r[length - 1] = (r[length - 1] & (((word)1 << highest) - 1)) | top << highest;
    return r;
}

/* A random base shares a factor with a random N one time in five. That never happens in RSA, and would
 * make sdr start again by another method, so step past such bases. */
static void avoid_small_common_factors(word *base, number n) {
    small_primes table;
    small_primes_make(&table, ODD_PRIMES_BELOW_1000);
    word factors[ODD_PRIMES_BELOW_1000];
    size_t count = 0;
    for (size_t i = 0; i < ODD_PRIMES_BELOW_1000; i++)
        if (!number_mod_word(n, table.at[i])) factors[count++] = table.at[i];
    size_t cleared = 0;
    while (cleared < count) {
        if (number_mod_word(number_of(base, n.length), factors[cleared++])) continue;
        words_add_carry(base, n.length, 1);
        cleared = 0;
    }
}

operands operands_make(const options *chosen, pool *memory) {
    bool is_power = chosen->op == OP_EXP;
    size_t bits = (size_t)chosen->bits;
    size_t y_bits = is_power ? (size_t)chosen->exp_bits : bits;
    word *n = draw(memory, chosen, ROLE_N, bits, 1);
    word *x = draw(memory, chosen, ROLE_X, bits, 0);
    word *y = draw(memory, chosen, ROLE_Y, y_bits, is_power);
    n[0] |= 1;
    size_t length = ceil_div(bits, WORD_BITS);
    if (is_power) avoid_small_common_factors(x, number_of(n, length));
    return (operands){number_of(x, length), number_of(y, ceil_div(y_bits, WORD_BITS)), number_of(n, length)};
}

word *operands_prime_start(const options *chosen, unsigned which, pool *memory) {
    size_t bits = rsa_prime_bits((size_t)chosen->bits, which);
    size_t length = bits / WORD_BITS + 1;
    word *start = draw(memory, chosen, which ? ROLE_Y : ROLE_N, bits, 1);
    words_place_field(start, length, bits - 2, 1);
    words_add_carry(start, length, (word)chosen->prime_skips[which]);
    return start;
}

uint64_t digest_of(number x) {
    uint64_t digest = 0;
    for (size_t at = x.length * WORD_BITS; at;) {
        at -= 32;
        uint64_t rotated = (digest << 32 & DIGEST_MODULUS) | digest >> 29; /* times 2^32, since 2^61 is 1 */
        digest = (rotated + (uint32_t)(x.words[at / WORD_BITS] >> at % WORD_BITS)) % DIGEST_MODULUS;
    }
    return digest;
}
