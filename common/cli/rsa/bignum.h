/* Numbers, blocks and keys in libcrypto's forms, for the files here and for the OpenSSL peer. */
#pragma once

#define OPENSSL_SUPPRESS_DEPRECATED /* RSA_* is the one interface that OpenSSL 1.1 and 3 share */
#include <openssl/rsa.h>

#include "rsa/rsa.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "words are handed over as little-endian bytes");

/* r may be NULL, for a new one. */
static inline BIGNUM *bignum_of(BIGNUM *r, number x) {
    return BN_lebin2bn((const unsigned char *)x.words, (int)(x.length * sizeof(word)), r);
}

static inline bool bignum_to_words(word *r, size_t length, const BIGNUM *x) {
    return BN_bn2lebinpad(x, (unsigned char *)r, (int)(length * sizeof(word))) >= 0;
}

enum { MOST_BLOCK_BYTES = RSA_MOST_BITS / 8 };

/* A block is big-endian, and as long as the modulus. */
static inline number block_to_number(word *r, size_t length, const unsigned char *block, size_t bytes) {
    words_zero(r, length);
    for (size_t i = 0; i < bytes; i++) words_place_field(r, length, 8 * i, block[bytes - 1 - i]);
    return number_of(r, length);
}

static inline void block_from_number(unsigned char *block, size_t bytes, number x) {
    for (size_t i = 0; i < bytes; i++) block[bytes - 1 - i] = (unsigned char)number_field(x, 8 * i, 8);
}

static inline RSA *libcrypto_key(const rsa_key *key, bool with_factors) {
    RSA *made = RSA_new();
    bool whole = made && RSA_set0_key(made, bignum_of(NULL, key->n), bignum_of(NULL, key->e),
                                      key->d.length ? bignum_of(NULL, key->d) : NULL);
    if (whole && with_factors && key->p.length)
        whole = RSA_set0_factors(made, bignum_of(NULL, key->p), bignum_of(NULL, key->q)) &&
                RSA_set0_crt_params(made, bignum_of(NULL, key->dp), bignum_of(NULL, key->dq),
                                    bignum_of(NULL, key->q_inverse));
    if (!whole) RSA_free(made);
    return whole ? made : NULL;
}
