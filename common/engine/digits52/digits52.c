/* The engine on 52-bit digits. An element is x*R mod N, below 2N, and stays in this form until it is exported. */
#ifdef __SIZEOF_INT128__
#include <assert.h>

#include "engine/digits52/product.h"
#include "engine/engine.h"

typedef struct {
    context base;
    modulus52 mod;
    product52 *product;
    uint64_t *one;
    word *scratch;
} digits52;

static void product52_portable(const modulus52 *mod, uint64_t *r, const uint64_t *a, const uint64_t *b) {
    size_t vectors = ceil_div(mod->digits, LANES);
    if (!vectors || vectors > MOST_VECTORS) __builtin_trap();
    product_or_square(mod, r, a, b, vectors);
}

static void to_digits(const digits52 *self, uint64_t *r, number x) {
    for (size_t i = 0; i < self->mod.digits; i++) r[i] = number_field(x, i * DIGIT_BITS, DIGIT_BITS);
}

static size_t shifted_length(const digits52 *self) {
    return self->base.n.length + self->mod.digits * DIGIT_BITS / WORD_BITS + 1;
}

static bool digits52_prepare(context *ctx) {
    digits52 *self = (digits52 *)ctx;
    assert(number_bits(ctx->n) <= DIGITS52_MAX_BITS);
    self->mod.digits = ceil_div(number_bits(ctx->n) + 2, DIGIT_BITS);
    self->product = product52_portable;
    ctx->report.kernel = isa_names[ISA_PORTABLE];
#ifdef __x86_64__
    if (isa_allowed(ISA_IFMA, ctx->how.ceiling)) {
        self->product = product52_ifma(ceil_div(self->mod.digits, LANES));
        ctx->report.kernel = isa_names[ISA_IFMA];
    }
#endif
    size_t bytes = round_up(self->mod.digits, LANES) * sizeof(uint64_t);
    size_t length = shifted_length(self);
    ctx->element_words = bytes / sizeof(word);
    self->mod.n = pool_bytes(&ctx->memory, bytes);
    self->one = pool_bytes(&ctx->memory, bytes);
    self->scratch = pool_words(&ctx->memory, length + number_divide_scratch(length, ctx->n.length));
    if (ctx->memory.failed) return false;
    to_digits(self, self->mod.n, ctx->n);
    self->mod.n0 = negated_inverse(self->mod.n[0]) & DIGIT_MASK;
    return true;
}

static void digits52_import(context *ctx, element *r, number x) {
    const digits52 *self = (digits52 *)ctx;
    size_t length = shifted_length(self);
    size_t shift = self->mod.digits * DIGIT_BITS;
    word *shifted = self->scratch;
    words_zero(shifted, length);
    word *start = shifted + shift / WORD_BITS;
    start[x.length] = words_shift_left(start, x.words, x.length, shift % WORD_BITS);
    number_divide(ctx->rows, NULL, shifted, number_of(shifted, length), ctx->n, shifted + length);
    to_digits(self, (uint64_t *)r, number_of(shifted, ctx->n.length));
}

static void digits52_export(context *ctx, word *r, const element *a) {
    const digits52 *self = (digits52 *)ctx;
    uint64_t *plain = self->one;
    memset(plain, 0, ctx->element_words * sizeof(word));
    plain[0] = 1;
    self->product(&self->mod, plain, (const uint64_t *)a, plain); /* at most N */
    size_t length = ctx->n.length;
    words_zero(r, length);
    for (size_t i = 0; i < self->mod.digits; i++) words_place_field(r, length, i * DIGIT_BITS, plain[i]);
    if (!words_compare(r, ctx->n.words, length)) words_zero(r, length);
}

static void digits52_multiply(context *ctx, element *r, const element *a, const element *b) {
    const digits52 *self = (digits52 *)ctx;
    self->product(&self->mod, (uint64_t *)r, (const uint64_t *)a, (const uint64_t *)b);
}

const engine digits52_method = {.name = "digits52",
                                .context_bytes = sizeof(digits52),
                                .prepare = digits52_prepare,
                                .import = digits52_import,
                                .export = digits52_export,
                                .multiply = digits52_multiply};
#endif
