/* What the word-level Montgomery engines share. An element is x*R mod N in s words, fully reduced,
 * where s is N's length padded as the engine needs, and R is a power of 2^w. */
#pragma once

#include "engine/engine.h"

enum { MOST_R_BEYOND_S = 2 }; /* words */

typedef struct modulus {
    context base;
    size_t s;
    size_t r_words; /* R = 2^(w * r_words). It is s, unless the engine says otherwise */
    word *n;        /* s words, with a zero word readable on either side */
    word n0;        /* -1/N mod 2^w */
    word *t;        /* 2s + 2 words for the engine's product */
    word *conversion;
} modulus;

static inline modulus *modulus_of(context *ctx) { return (modulus *)ctx; }

bool modulus_prepare(context *ctx, size_t s);
bool modulus_prepare_unpadded(context *ctx);
void modulus_import(context *ctx, element *r, number x);
void modulus_export(context *ctx, word *r, const element *a);

/* r = t mod N, for t of s + 1 words and below 2N. */
void modulus_final_subtraction(const modulus *mod, word *r, const word *t);

/* The m that makes the lowest word of t + a*b + m*n zero. */
static inline word modulus_m(const modulus *mod, word t0, word a0, word b) { return (word)(t0 + a0 * b) * mod->n0; }

/* Adds the multiple of N that makes t's lowest two words zero. t has s + 3 words, and the sum fits them. */
static inline void modulus_clear_two_words(const modulus *mod, word *t) {
    const word *n = mod->n;
    word m = t[0] * mod->n0;
    word next_m = modulus_m(mod, t[1] + high_word((dword)m * n[0] + t[0]), n[1], m);
    dword carry = mod->base.rows->addmul_2(t, n, m, n - 1, next_m, mod->s + 1) + t[mod->s + 1];
    t[mod->s + 1] = (word)carry;
    t[mod->s + 2] += high_word(carry);
}

/* One FIOS row: t += a*b + n*m over `length` words. t[length] holds the small carry of the row before,
 * and t[length + 1] receives this row's. */
static inline void fused_row(const kernel *rows, word *t, const word *a, word b, const word *n, word m, size_t length) {
    dword carry = rows->addmul_2(t, a, b, n, m, length) + t[length];
    t[length] = (word)carry;
    t[length + 1] = high_word(carry);
}

#define MONTGOMERY_ENGINE(context_type, prepare_function, multiply_function)                                           \
    .context_bytes = sizeof(context_type), .prepare = (prepare_function), .import = modulus_import,                    \
    .export = modulus_export, .multiply = (multiply_function), .takes_plain_factor = true
