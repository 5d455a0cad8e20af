/* Coarsely integrated operand scanning (Koc, Acar and Kaliski): a row of the product, then a row of
 * the reduction. */
#include "engine/montgomery/modulus.h"

/* t = (t + m*n) / 2^w, moving each word down as it is made. */
static void reduce_and_shift(word *t, const word *n, word m, size_t s) {
    word carry = 0;
    multiply_add(n[0], m, t[0], &carry);
    for (size_t j = 1; j < s; j++) t[j - 1] = multiply_add(n[j], m, t[j], &carry);
    dword sum = (dword)t[s] + carry;
    t[s - 1] = (word)sum;
    t[s] = t[s + 1] + high_word(sum);
}

static void cios_multiply(context *ctx, element *r, const element *a, const element *b) {
    const modulus *mod = modulus_of(ctx);
    size_t s = mod->s;
    word *t = mod->t;
    words_zero(t, s + 1);
    for (size_t i = 0; i < s; i++) {
        t[s + 1] = 0;
        words_add_carry(t + s, 2, ctx->rows->addmul_1(t, a, b[i], s));
        word m = t[0] * mod->n0;
        if (kernel_is_tuned(ctx->rows)) {
            words_add_carry(t + s, 2, ctx->rows->addmul_1(t, mod->n, m, s));
            t++;
        } else {
            reduce_and_shift(t, mod->n, m, s);
        }
    }
    modulus_final_subtraction(mod, r, t);
}

const engine cios_engine = {.name = "cios",
                            .summary = "coarsely integrated operand scanning: product and reduction rows alternate",
                            MONTGOMERY_ENGINE(modulus, modulus_prepare_unpadded, cios_multiply)};
