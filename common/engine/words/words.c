/* Separated operand scanning with a squaring of its own, which makes each cross product once and doubles
 * them. On ADX it takes a block of rows at a time, and a short product stays in registers altogether. */
#include "engine/words/words.h"

#include "engine/montgomery/modulus.h"
#include "engine/words/adx.h"

typedef struct {
    modulus mod;
    short_product *in_registers; /* or NULL */
    const block_kernel *blocks;  /* or NULL */
} words_context;

static void product_in_blocks(const modulus *mod, const block_kernel *blocks, const word *a, const word *b) {
    size_t s = mod->s;
    word *t = mod->t;
    words_zero(t, s);
    if (a == b) {
        for (size_t i = 0; i < s; i += blocks->width) blocks->square(t + 2 * i, a + i, s - i);
        blocks->add_diagonal(t, a, s);
    } else {
        for (size_t i = 0; i < s; i += blocks->width) blocks->multiply(t + i, a, s, b + i);
    }
    word carry = 0;
    for (size_t i = 0; i < s; i += blocks->width) carry = blocks->reduce(t + i, mod->n, s, mod->n0, carry);
    t[2 * s] = carry;
}

static void square_by_rows(const kernel *rows, word *t, const word *a, size_t s) {
    words_zero(t, s);
    for (size_t i = 0; i < s; i++) t[s + i] = rows->addmul_1(t + 2 * i + 1, a + i + 1, a[i], s - i - 1);
    words_add(t, t, t, 2 * s);
    word carry = 0;
    for (size_t i = 0; i < s; i++) {
        t[2 * i] = multiply_add(a[i], a[i], t[2 * i], &carry);
        t[2 * i + 1] += carry;
        carry = t[2 * i + 1] < carry;
    }
}

static void product_by_rows(const modulus *mod, const word *a, const word *b) {
    const kernel *rows = mod->base.rows;
    size_t s = mod->s;
    word *t = mod->t;
    if (a == b)
        square_by_rows(rows, t, a, s);
    else
        number_multiply(rows, t, (number){a, s}, (number){b, s});
    /* Each row's carry waits in the word that the row has zeroed. */
    for (size_t i = 0; i < s; i++) t[i] = rows->addmul_1(t + i, mod->n, t[i] * mod->n0, s);
    t[2 * s] = words_add(t + s, t + s, t, s);
}

static bool words_prepare(context *ctx) {
    words_context *self = (words_context *)ctx;
    size_t s = ctx->n.length;
    if (kernel_is_tuned(ctx->rows)) {
        self->in_registers = short_product_for(s);
        self->blocks = self->in_registers ? NULL : block_kernel_for(s);
    }
    return modulus_prepare(ctx, self->blocks ? round_up(s, self->blocks->width) : s);
}

static void words_multiply(context *ctx, element *r, const element *a, const element *b) {
    const words_context *self = (words_context *)ctx;
    const modulus *mod = &self->mod;
    if (self->in_registers) {
        self->in_registers(r, a, b, mod->n, mod->n0);
        return;
    }
    if (self->blocks)
        product_in_blocks(mod, self->blocks, a, b);
    else
        product_by_rows(mod, a, b);
    modulus_final_subtraction(mod, r, mod->t + mod->s);
}

const engine words_method = {.name = "words", MONTGOMERY_ENGINE(words_context, words_prepare, words_multiply)};
