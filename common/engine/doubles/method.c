/* The auto engine's method for RSA's sizes: the set-up, and the conversions between words and digits. See doubles.h. */
#include "engine/doubles/doubles.h"
#include "engine/engine.h"

typedef struct {
    context base;
    doubles_modulus mod;
    const doubles_kernel *kernel;
    unsigned bits; /* b */
    size_t margin; /* doubles before an element's first digit */
    size_t length; /* words that hold any element's value */
    word *scratch;
} doubles_context;

static double *digits_of(const doubles_context *self, const element *x) { return (double *)x + self->margin; }

/* A field in the upper half of its range becomes negative, and carries one into the next. */
static void doubles_import(context *ctx, element *r, number x) {
    const doubles_context *self = (doubles_context *)ctx;
    double *digits = digits_of(self, r);
    unsigned bits = self->bits;
    int64_t carry = 0;
    for (size_t i = 0; i <= self->mod.digits; i++) {
        int64_t field = (int64_t)number_field(x, i * bits, bits);
        int64_t is_upper = field >> (bits - 1);
        digits[i] = (double)(field - (is_upper << bits) + carry);
        carry = is_upper;
    }
}

/* The highest digit that is not zero outweighs all below it. */
static int64_t sign_of(const double *digits, size_t count) {
    while (count && digits[count - 1] == 0) count--;
    return count && digits[count - 1] < 0 ? -1 : 1;
}

static void doubles_export(context *ctx, word *r, const element *a) {
    const doubles_context *self = (doubles_context *)ctx;
    const double *digits = digits_of(self, a);
    size_t count = self->mod.digits + 1;
    int64_t sign = sign_of(digits, count);
    word *magnitude = self->scratch;
    words_zero(magnitude, self->length);
    int64_t carry = 0;
    for (size_t i = 0; i < count; i++) {
        carry += sign * (int64_t)digits[i];
        words_place_field(magnitude, self->length, i * self->bits, (uint64_t)carry & (((uint64_t)1 << self->bits) - 1));
        carry >>= self->bits;
    }
    number_divide(ctx->rows, NULL, r, number_of(magnitude, self->length), ctx->n, magnitude + self->length);
    if (sign < 0 && number_of(r, ctx->n.length).length) words_sub(r, ctx->n.words, r, ctx->n.length);
}

/* Takes the largest digits that keep every sum exact. */
static void choose_digits(doubles_context *self) {
    size_t bits = number_bits(self->base.n) + DOUBLES_SPARE_BITS;
    self->bits = 49;
    while (!doubles_are_exact(ceil_div(bits, self->bits), self->bits)) self->bits--;
    size_t digits = ceil_div(bits, self->bits);
    assert(digits >= 3 && digits <= DOUBLES_MOST_DIGITS);
    double base = (double)((uint64_t)1 << self->bits);
    self->mod = (doubles_modulus){.digits = digits,
                                  .columns = round_up(digits, self->kernel->lanes),
                                  .rows = round_up(digits + 2, 2),
                                  .base = base,
                                  .fraction = 1 / base,
                                  .one = 1};
}

static bool doubles_prepare(context *ctx) {
    doubles_context *self = (doubles_context *)ctx;
    doubles_modulus *mod = &self->mod;
    self->kernel = doubles_kernel_select(ctx->how.ceiling);
    ctx->report.kernel = isa_names[self->kernel->set];
    choose_digits(self);
    self->margin = DOUBLES_MARGIN_VECTORS * self->kernel->lanes;
    self->length = ceil_div((mod->digits + 1) * self->bits, WORD_BITS);
    ctx->element_words = (mod->columns + 2 * self->margin) * sizeof(double) / sizeof(word);

    element *n = context_element(ctx);
    element *offset = context_element(ctx);
    element *row = context_element(ctx);
    mod->table = pool_bytes(&ctx->memory, mod->rows * mod->columns * sizeof(double));
    mod->is_low = pool_bytes(&ctx->memory, mod->columns * sizeof(double));
    self->scratch = pool_words(&ctx->memory, self->length + number_divide_scratch(self->length, ctx->n.length));
    if (ctx->memory.failed) return false;
    doubles_import(ctx, n, ctx->n);
    mod->n = digits_of(self, n);
    mod->offset = digits_of(self, offset);
    for (size_t j = 0; j < mod->digits; j++) mod->is_low[j] = 1;
    self->kernel->make_table(mod, digits_of(self, row));
    return true;
}

static void doubles_multiply(context *ctx, element *r, const element *a, const element *b) {
    const doubles_context *self = (doubles_context *)ctx;
    self->kernel->multiply(&self->mod, digits_of(self, r), digits_of(self, a), digits_of(self, b));
}

const engine doubles_method = {.name = "doubles",
                               .rounds_doubles = true,
                               .context_bytes = sizeof(doubles_context),
                               .prepare = doubles_prepare,
                               .import = doubles_import,
                               .export = doubles_export,
                               .multiply = doubles_multiply};
