/* Makes an RSA key: two primes, and the exponents that follow from them. */
#include "rsa/rsa.h"

enum { LEAST_DISTANCE_BITS = 100 /* the primes differ within their top 100 bits, as FIPS 186 asks */ };

typedef struct {
    const kernel *rows;
    pool *memory;
    word *scratch;
} tools;

static number product_of(tools with, number a, number b) {
    word *r = pool_words(with.memory, a.length + b.length);
    number_multiply(with.rows, r, a, b);
    return number_of(r, a.length + b.length);
}

static number less_one(tools with, number odd) {
    word *r = pool_words(with.memory, odd.length);
    words_copy(r, odd.words, odd.length);
    r[0]--;
    return number_of(r, odd.length);
}

static number inverse_of(tools with, number a, number n) {
    word *r = pool_words(with.memory, n.length);
    number_divide(with.rows, NULL, r, a, n, with.scratch);
    return number_invert(with.rows, r, number_of(r, n.length), n, with.scratch) ? number_of(r, n.length)
                                                                                : number_of(NULL, 0);
}

static number least_common_multiple(tools with, number a, number b) {
    size_t length = max_size(a.length, b.length);
    word *divisor = pool_words(with.memory, length);
    word *quotient = pool_words(with.memory, length);
    number_gcd(with.rows, divisor, a, b, with.scratch);
    number_divide(with.rows, quotient, divisor, a, number_of(divisor, length), with.scratch);
    return product_of(with, number_of(quotient, a.length), b);
}

static bool far_apart(number p, number q) {
    size_t bits = number_bits(p);
    for (size_t i = 1; i <= LEAST_DISTANCE_BITS; i++)
        if (number_bit(p, bits - i) != number_bit(q, bits - i)) return true;
    return false;
}

bool rsa_key_from(rsa_key *key, prime_search search, word *const starts[2], size_t bits, pool *memory) {
    static const word exponent = RSA_EXPONENT;
    search.exponent = exponent;
    *key = (rsa_key){.e = number_of(&exponent, 1)};
    number primes[2];
    for (size_t i = 0; i < 2; i++) {
        size_t length = rsa_prime_bits(bits, i) / WORD_BITS + 1;
        prime_next(&search, starts[i], length);
        primes[i] = number_of(starts[i], length);
        if (number_bits(primes[i]) != rsa_prime_bits(bits, i)) return false;
    }
    if (!far_apart(primes[0], primes[1])) return false;

    tools with = {kernel_select(search.alone->ceiling), memory,
                  pool_words(memory, number_euclid_scratch(bits / WORD_BITS + 2))};
    key->p = primes[0];
    key->q = primes[1];
    number p_less_one = less_one(with, key->p);
    number q_less_one = less_one(with, key->q);
    key->n = product_of(with, key->p, key->q);
    key->d = inverse_of(with, key->e, least_common_multiple(with, p_less_one, q_less_one));
    key->dp = inverse_of(with, key->e, p_less_one);
    key->dq = inverse_of(with, key->e, q_less_one);
    key->q_inverse = inverse_of(with, key->q, key->p);
    return true;
}

void rsa_generate(rsa_key *key, prime_search search, size_t bits, pool *memory) {
    size_t length = bits / 2 / WORD_BITS + 2;
    word *const starts[2] = {pool_words(memory, length), pool_words(memory, length)};
    do {
        for (size_t i = 0; i < 2; i++) {
            size_t prime_bits = rsa_prime_bits(bits, i);
            team_random(search.workers, search.draw, starts[i], length);
            words_keep_bits(starts[i], length, prime_bits);
            words_place_field(starts[i], length, prime_bits - 2, 3);
        }
    } while (!rsa_key_from(key, search, starts, bits, memory));
}
