/* The auto engine's method for RSA's sizes: the set-up, and the conversions between words and digits. See doubles.h. */
#include "engine/doubles/doubles.h"
#include "engine/engine.h"

/* The conversions read words 64 bits at a time, whatever their size. */
typedef uint64_t limb64 __attribute__((may_alias));
_Static_assert(WORD_BITS == 64 || __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "two words must make a limb");

typedef struct {
    context base;
    doubles_modulus mod;
    const doubles_kernel *kernel;
    unsigned bits; /* b */
    size_t margin; /* doubles before an element's first digit */
    limb64 *limbs; /* any element's value in binary, and a spare limb */
    size_t length; /* of that, in words */
    word *scratch;
} doubles_context;

static double *digits_of(const doubles_context *self, const element *x) { return (double *)x + self->margin; }

/* A field in the upper half of its range becomes negative, and carries one into the next. */
static void doubles_import(context *ctx, element *r, number x) {
    const doubles_context *self = (doubles_context *)ctx;
    double *digits = digits_of(self, r);
    unsigned bits = self->bits;
    uint64_t mask = ((uint64_t)1 << bits) - 1;
    size_t count = self->mod.digits + 1;
    const limb64 *limbs = self->limbs;
    number_store((word *)self->limbs, self->length, x);
    int64_t carry = 0;
    for (size_t i = 0, at = 0; i < count; i++, at += bits) {
        uint64_t from_at = limbs[at / 64] >> at % 64 | limbs[at / 64 + 1] << 1 << (63 - at % 64);
        int64_t field = (int64_t)(from_at & mask);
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
    unsigned bits = self->bits;
    uint64_t mask = ((uint64_t)1 << bits) - 1;
    size_t count = self->mod.digits + 1;
    int64_t sign = sign_of(digits, count);
    limb64 *limb = self->limbs;
    uint64_t pending = 0;
    unsigned have = 0;
    int64_t carry = 0;
    for (size_t i = 0; i < count; i++) {
        carry += sign * (int64_t)digits[i];
        uint64_t field = (uint64_t)carry & mask;
        carry >>= bits;
        pending |= field << have;
        have += bits;
        if (have >= 64) {
            *limb++ = pending;
            have -= 64;
            pending = field >> (bits - have);
        }
    }
    *limb++ = pending;
    number magnitude = number_of((word *)self->limbs, (size_t)(limb - self->limbs) * (64 / WORD_BITS));
    number_divide(ctx->rows, NULL, r, magnitude, ctx->n, self->scratch);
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
    self->length = ((mod->digits + 1) * self->bits / 64 + 2) * (64 / WORD_BITS);
    ctx->element_words = (mod->columns + 2 * self->margin) * sizeof(double) / sizeof(word);

    element *n = context_element(ctx);
    element *offset = context_element(ctx);
    element *row = context_element(ctx);
    mod->table = pool_bytes(&ctx->memory, mod->rows * mod->columns * sizeof(double));
    mod->is_low = pool_bytes(&ctx->memory, mod->columns * sizeof(double));
    self->limbs = pool_bytes(&ctx->memory, self->length * sizeof(word));
    self->scratch = pool_words(&ctx->memory, number_divide_scratch(self->length, ctx->n.length));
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
