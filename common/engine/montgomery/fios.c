/* FIOS: finely integrated operand scanning, on one worker. It computes a*b / R mod n, and is the place to start
 * reading.
 *
 *   t = 0
 *   for each word b[i], lowest first:                         multiply_by_rows
 *       m = (t[0] + a[0]*b[i]) * (-1/n) mod 2^w               modulus_m
 *       t = (t + a*b[i] + m*n) / 2^w                          a row. By the choice of m, the division is exact
 *   if t >= n, subtract n                                     modulus_final_subtraction
 *
 * One inner loop makes both products of a row. `fios` is Koc, Acar and Kaliski's. `fios-mod` is Khalifa's, which
 * postpones the carry, and is the baseline. On a tuned kernel they are one, so to run them as published:
 *   build/bin/omp_pfios bench --alg fios-mod --kernel portable --bits 26880 */
#include "engine/montgomery/modulus.h"

/* Both rows compute t = (t + a*b + m*n) / 2^w. */
typedef void shifting_row(word *t, const word *a, word b, const word *n, word m, size_t s);

static void row_propagating_carry(word *t, const word *a, word b, const word *n, word m, size_t s) {
    word carry = 0;
    for (size_t j = 0; j < s; j++) {
        word low = multiply_add(a[j], b, t[j], &carry);
        words_add_carry(t + j + 1, s + 1 - j, carry);
        carry = 0;
        low = multiply_add(n[j], m, low, &carry);
        if (j) t[j - 1] = low;
    }
    dword sum = (dword)t[s] + carry;
    t[s - 1] = (word)sum;
    t[s] = t[s + 1] + high_word(sum);
    t[s + 1] = 0;
}

static void row_postponing_carry(word *t, const word *a, word b, const word *n, word m, size_t s) {
    word a_carry = 0;
    word n_carry = 0;
    multiply_add(n[0], m, multiply_add(a[0], b, t[0], &a_carry), &n_carry);
    for (size_t j = 1; j < s; j++) t[j - 1] = multiply_add(n[j], m, multiply_add(a[j], b, t[j], &a_carry), &n_carry);
    dword top = (dword)t[s] + a_carry + n_carry;
    t[s - 1] = (word)top;
    t[s] = high_word(top);
}

static inline void multiply_by_rows(context *ctx, element *r, const element *a, const element *b,
                                    shifting_row *published_row) {
    const modulus *mod = modulus_of(ctx);
    size_t s = mod->s;
    word *t = mod->t;
    words_zero(t, s + 2);
    for (size_t i = 0; i < s; i++) {
        word m = modulus_m(mod, t[0], a[0], b[i]);
        if (kernel_is_tuned(ctx->rows))
            fused_row(ctx->rows, t++, a, b[i], mod->n, m, s);
        else
            published_row(t, a, b[i], mod->n, m, s);
    }
    modulus_final_subtraction(mod, r, t);
}

static void fios_multiply(context *ctx, element *r, const element *a, const element *b) {
    multiply_by_rows(ctx, r, a, b, row_propagating_carry);
}

static void fios_mod_multiply(context *ctx, element *r, const element *a, const element *b) {
    multiply_by_rows(ctx, r, a, b, row_postponing_carry);
}

const engine fios_engine = {.name = "fios",
                            .summary = "finely integrated operand scanning, propagating each carry at once",
                            MONTGOMERY_ENGINE(modulus, modulus_prepare_unpadded, fios_multiply)};

const engine fios_mod_engine = {.name = "fios-mod",
                                .summary = "FIOS with the carry postponed: the sequential baseline",
                                MONTGOMERY_ENGINE(modulus, modulus_prepare_unpadded, fios_mod_multiply)};
