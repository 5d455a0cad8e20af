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
    MONT_BAD_ARGUMENT =
        1, /* a null pointer, a thread count outside 1 to 1024, a number over 2^24 bits, or another context's value */
    MONT_BAD_MODULUS = 2, /* even, or zero */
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

/* A residue that stays in the engine's own form, so that a chain of products pays for no conversions. It belongs to one
 * context, and any other refuses it with MONT_BAD_ARGUMENT. In these calls too, r may be an operand. */
typedef struct mont_value mont_value;

/* The value starts as zero. On failure *value is NULL. A context's first value also prepares it for long chains. */
mont_status mont_value_create(mont_context *context, mont_value **value);

/* Accepts NULL. A value may be destroyed before its context, or after it. */
void mont_value_destroy(mont_value *value);

/* r = a mod n, where a has the context's `words`. */
mont_status mont_load(mont_context *context, mont_value *r, const uint64_t *a);

/* r = a, in the context's `words`, and below n. */
mont_status mont_store(mont_context *context, uint64_t *r, const mont_value *a);

/* r = a * b mod n */
mont_status mont_multiply(mont_context *context, mont_value *r, const mont_value *a, const mont_value *b);

/* r = a^(2^times) mod n. Threads are woken once a call, so many squarings in one call use them best. */
mont_status mont_square(mont_context *context, mont_value *r, const mont_value *a, uint64_t times);

/* A sentence for a status. Never NULL. */
const char *mont_strerror(mont_status status);

#ifdef __cplusplus
}
#endif

#endif
