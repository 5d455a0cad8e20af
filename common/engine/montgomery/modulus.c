#include "engine/montgomery/modulus.h"

#include <assert.h>

bool modulus_prepare(context *ctx, size_t s) {
    assert(s >= ctx->n.length);
    modulus *mod = modulus_of(ctx);
    mod->s = mod->r_words = ctx->element_words = s;
    mod->n0 = (word)negated_inverse(ctx->n.words[0]);
    mod->t = pool_words(&ctx->memory, 2 * s + 2);
    size_t for_division =
        team_leads(ctx->how.team) ? s + MOST_R_BEYOND_S + number_divide_scratch(2 * s + MOST_R_BEYOND_S, s) : 0;
    mod->conversion = pool_words(&ctx->memory, s + for_division);
    word *guarded = pool_words(&ctx->memory, s + 2);
    if (!guarded) return false;
    mod->n = guarded + 1;
    number_store(mod->n, s, ctx->n);
    return true;
}

bool modulus_prepare_unpadded(context *ctx) { return modulus_prepare(ctx, ctx->n.length); }

/* This takes one division. The usual product with R^2 mod N would need that same division first. */
void modulus_import(context *ctx, element *r, number x) {
    modulus *mod = modulus_of(ctx);
    size_t s = mod->s;
    if (team_leads(ctx->how.team)) {
        word *shifted = mod->conversion;
        size_t length = mod->r_words + s;
        words_zero(shifted, mod->r_words);
        number_store(shifted + mod->r_words, s, x);
        words_zero(r, s);
        number_divide(ctx->rows, NULL, r, number_of(shifted, length), ctx->n, shifted + length);
    }
    team_broadcast(ctx->how.team, r, s * sizeof *r);
}

void modulus_export(context *ctx, word *r, const element *a) {
    modulus *mod = modulus_of(ctx);
    word *plain = mod->conversion;
    words_zero(plain, mod->s);
    plain[0] = 1;
    context_multiply(ctx, plain, a, plain);
    words_copy(r, plain, ctx->n.length);
}

void modulus_final_subtraction(const modulus *mod, word *r, const word *t) {
    assert(t[mod->s] <= 1);
    /* Testing the overflow word alone, as the papers do, would leave results between N and R. */
    if (t[mod->s] || words_compare(t, mod->n, mod->s) >= 0)
        words_sub(r, t, mod->n, mod->s);
    else
        words_copy(r, t, mod->s);
    assert(words_compare(r, mod->n, mod->s) < 0);
}
