/* GMP publishes no Montgomery product, so a product is a multiplication and a division. An element is
 * an array of limbs. */
#include <gmp.h>

#include "peers.h"

enum { WORDS_PER_LIMB = GMP_LIMB_BITS / WORD_BITS };
_Static_assert(WORDS_PER_LIMB >= 1 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "words must pack into limbs");

typedef struct {
    context base;
    size_t limbs;
    mp_limb_t *n, *product, *quotient;
} gmp_context;

static bool gmp_prepare(context *ctx) {
    gmp_context *self = (gmp_context *)ctx;
    size_t limbs = ceil_div(ctx->n.length, WORDS_PER_LIMB);
    self->limbs = limbs;
    ctx->element_words = limbs * WORDS_PER_LIMB;
    ctx->report.kernel = "gmp";
    self->n = pool_bytes(&ctx->memory, limbs * sizeof(mp_limb_t));
    self->product = pool_bytes(&ctx->memory, 2 * limbs * sizeof(mp_limb_t));
    self->quotient = pool_bytes(&ctx->memory, (limbs + 1) * sizeof(mp_limb_t));
    if (self->n) memcpy(self->n, ctx->n.words, ctx->n.length * sizeof(word));
    return true;
}

static void gmp_multiply(context *ctx, element *r, const element *a, const element *b) {
    gmp_context *self = (gmp_context *)ctx;
    mp_size_t limbs = (mp_size_t)self->limbs;
    mpn_mul_n(self->product, (const mp_limb_t *)a, (const mp_limb_t *)b, limbs);
    mpn_tdiv_qr(self->quotient, (mp_limb_t *)r, 0, self->product, 2 * limbs, self->n, limbs);
}

static void to_mpz(mpz_t z, number x) {
    mpz_init(z);
    mpz_import(z, x.length, -1, sizeof(word), 0, 0, x.words);
}

static bool gmp_power(context *ctx, word *r, number base, number exponent) {
    mpz_t x;
    mpz_t e;
    mpz_t n;
    to_mpz(x, base);
    to_mpz(e, exponent);
    to_mpz(n, ctx->n);
    mpz_powm(x, x, e, n);
    words_zero(r, ctx->n.length);
    mpz_export(r, NULL, -1, sizeof(word), 0, 0, x);
    mpz_clears(x, e, n, NULL);
    return true;
}

const engine gmp_engine = {.name = "gmp",
                           .summary = "GMP: mpz_powm, and mpn_mul_n with mpn_tdiv_qr for a product",
                           .context_bytes = sizeof(gmp_context),
                           .prepare = gmp_prepare,
                           .import = plain_import,
                           .export = plain_export,
                           .multiply = gmp_multiply,
                           .power = gmp_power};
