/* Separated operand scanning (Koc, Acar and Kaliski): the whole product, then the whole reduction. */
#include "engine/montgomery/modulus.h"

static void sos_multiply(context *ctx, element *r, const element *a, const element *b) {
    const modulus *mod = modulus_of(ctx);
    size_t s = mod->s;
    word *t = mod->t;
    number_multiply(ctx->rows, t, (number){a, s}, (number){b, s});
    t[2 * s] = 0;
    for (size_t i = 0; i < s; i++) {
        word carry = ctx->rows->addmul_1(t + i, mod->n, t[i] * mod->n0, s);
        words_add_carry(t + i + s, s + 1 - i, carry);
    }
    modulus_final_subtraction(mod, r, t + s);
}

const engine sos_engine = {.name = "sos",
                           .summary = "separated operand scanning: multiply, then reduce",
                           MONTGOMERY_ENGINE(modulus, modulus_prepare_unpadded, sos_multiply)};
