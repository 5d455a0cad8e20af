/* RSA's arithmetic on any engine. Private operations are blinded, but nothing is constant-time or wipes its memory. */
#pragma once

#include "prime/prime.h"

enum { RSA_LEAST_BITS = 512, RSA_MOST_BITS = 32768, RSA_EXPONENT = 65537 };

/* A public key has only n and e. A private one without usable factors has no p. */
typedef struct rsa_key {
    number n, e, d, p, q, dp, dq, q_inverse;
} rsa_key;

/* What a team does with its workers. */
typedef enum {
    SPLIT_PRODUCT, /* the engine splits each product */
    SPLIT_HALVES,  /* two workers take the two halves of the Chinese remainder method */
    SPLIT_BLOCKS,  /* each worker takes blocks of its own */
    SPLIT_COUNT
} rsa_split;

typedef struct rsa_job {
    const rsa_key *key;
    const recipe *how;
    random_source *draw; /* for blinding */
    bool without_crt;
    team *halves;      /* if not NULL, its first two workers take a half each, and `how` is for a team of one */
    void *engines_key; /* the key in the form of an engine that brings its own RSA */
} rsa_job;

/* What such an engine provides. */
typedef struct rsa_provider {
    void *(*open)(const rsa_key *key, bool without_crt);
    bool (*apply)(void *engines_key, bool private_key, word *r, size_t length, number x);
    void (*close)(void *engines_key);
    const char *(*refusal)(size_t n_bits, size_t e_bits);
} rsa_provider;

/* Why an engine cannot take such a key, or NULL. */
static inline const char *rsa_refusal(const engine *chosen, size_t n_bits, size_t e_bits) {
    return chosen->rsa ? chosen->rsa->refusal(n_bits, e_bits) : NULL;
}

void rsa_open(rsa_job *job);
void rsa_close(rsa_job *job);

/* r[0..n.length) = x^e or x^d mod n, for x below n. A private result is checked with the public key first.
 * Returns false if that check fails. */
bool rsa_apply(const rsa_job *job, bool private_key, word *r, number x);

/* p has the larger half of the bits. Both starts have their top two bits set, so n has exactly the sum. */
static inline size_t rsa_prime_bits(size_t bits, size_t which) { return (bits + 1 - which) / 2; }

/* Makes a key from the first suitable primes at or after two starts, which have a spare word each and are overwritten.
 * Returns false if the primes are unfit, as when one overflows its length. */
bool rsa_key_from(rsa_key *key, prime_search search, word *const starts[2], size_t bits, pool *memory);
void rsa_generate(rsa_key *key, prime_search search, size_t bits, pool *memory);
