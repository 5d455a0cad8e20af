/* Multiply, then divide: what Montgomery's method replaces. An element is the plain residue. */
#include "engine/engine.h"

typedef struct {
    context base;
    word *product, *scratch;
} classic;

static bool classic_prepare(context *ctx) {
    size_t s = ctx->n.length;
    ctx->element_words = s;
    ((classic *)ctx)->product = pool_words(&ctx->memory, 2 * s);
    ((classic *)ctx)->scratch = pool_words(&ctx->memory, number_divide_scratch(2 * s, s));
    return true;
}

static void classic_multiply(context *ctx, element *r, const element *a, const element *b) {
    const classic *self = (classic *)ctx;
    size_t s = ctx->n.length;
    number_multiply(ctx->rows, self->product, (number){a, s}, (number){b, s});
    number_divide(ctx->rows, NULL, r, number_of(self->product, 2 * s), ctx->n, self->scratch);
}

const engine classic_engine = {.name = "classic",
                               .summary = "schoolbook multiplication, then long division",
                               .context_bytes = sizeof(classic),
                               .prepare = classic_prepare,
                               .import = plain_import,
                               .export = plain_export,
                               .multiply = classic_multiply};
