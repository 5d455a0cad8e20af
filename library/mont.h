/* libmont: modular multiplication and exponentiation of big numbers, on one thread or several.
 *
 * A number is an array of 64-bit words, least significant first. Functions report errors by their
 * result, and never print or exit. Any number of threads may use the library at once, each with
 * contexts of its own. It works in the child of a fork, and in any floating-point mode, which it
 * leaves as it was.
 *
 * Nothing here is constant-time. It is for measurement, and must not guard real secrets. */
#ifndef MONT_H
#define MONT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum mont_status {
    MONT_OK = 0,
    MONT_BAD_ARGUMENT = 1, /* a null pointer, a thread count outside 1 to 1024, or a number over 2^24 bits */
    MONT_BAD_MODULUS = 2,  /* even, or zero */
    MONT_BAD_ENGINE = 3,
    MONT_NO_MEMORY = 4
} mont_status;

/* An odd modulus, and how to compute with it. */
typedef struct mont_context mont_context;

/* Copies n[0..words). `engine` is a name such as "pfios" or "fios-mod", or NULL for "auto", the fastest.
 * `threads` is a ceiling. On failure *context is NULL. */
mont_status mont_create(mont_context **context, const uint64_t *n, size_t words, const char *engine, int threads);

/* Accepts NULL. */
void mont_destroy(mont_context *context);

/* In both, r and the operands have the context's `words`, and r may be an operand. Operands may exceed n,
 * and r is always below it. */

/* r = a * b mod n */
mont_status mont_mul(mont_context *context, uint64_t *r, const uint64_t *a, const uint64_t *b);

/* r = base^exponent mod n. The exponent has its own length, which may be 0. */
mont_status mont_exp(mont_context *context, uint64_t *r, const uint64_t *base, const uint64_t *exponent,
                     size_t exponent_words);

/* A sentence for a status. Never NULL. */
const char *mont_strerror(mont_status status);

#ifdef __cplusplus
}
#endif

#endif
