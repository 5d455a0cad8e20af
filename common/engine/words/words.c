/* Separated operand scanning with a squaring of its own, which makes each cross product once and doubles
 * them. On ADX it takes a block of rows at a time, and a short product stays in registers altogether. */
#include "engine/words/words.h"

#include "engine/montgomery/modulus.h"
#include "engine/words/adx.h"

typedef struct {
    modulus mod;
    short_product *in_registers; /* or NULL */
    const block_kernel *blocks;  /* or NULL */
    word *r_squared;             /* R^2 mod N, from the second import on */
    size_t imports;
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
    if (self->blocks) s = round_up(s, self->blocks->width);
    self->r_squared = pool_words(&ctx->memory, s);
    return modulus_prepare(ctx, s);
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

/* A product with R^2 is quicker than a division, but finding R^2 takes two. An exponentiation imports only once. */
static void words_import(context *ctx, element *r, number x) {
    words_context *self = (words_context *)ctx;
    self->imports++;
    if (self->imports == 1) {
        modulus_import(ctx, r, x);
        return;
    }
    if (self->imports == 2) {
        const word one = 1;
        modulus_import(ctx, self->r_squared, number_of(&one, 1));
        modulus_import(ctx, self->r_squared, number_of(self->r_squared, self->mod.s));
    }
    plain_import(ctx, r, x);
    words_multiply(ctx, r, r, self->r_squared);
}

const engine words_method = {.name = "words",
                             .context_bytes = sizeof(words_context),
                             .takes_plain_factor = true,
                             .prepare = words_prepare,
                             .import = words_import,
                             .export = modulus_export,
                             .multiply = words_multiply};
