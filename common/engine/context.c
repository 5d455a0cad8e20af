/* Opens and closes a context, which is an engine that is prepared for one modulus. */
#include <assert.h>

#include "engine/engine.h"
#include "engine/vector/rounding.h"

static bool prepare(context *ctx) {
    if (!ctx->how.engine->rounds_doubles) return ctx->how.engine->prepare(ctx);
    float_mode callers = float_mode_reset();
    bool is_ready = ctx->how.engine->prepare(ctx);
    float_mode_restore(callers);
    return is_ready;
}

context *context_open(const recipe *asked, number n) {
    delegate chosen =
        asked->engine->choose ? asked->engine->choose(asked, n) : (delegate){.engine = asked->engine, .threads = 1};
    recipe how = *asked;
    how.engine = chosen.engine;
    assert(number_bit(n, 0) && (how.engine->style == SPMD || how.team->size == 1));
    pool memory = {0};
    context *ctx = pool_bytes(&memory, how.engine->context_bytes);
    if (!team_agree(how.team, ctx != NULL) || !ctx) {
        pool_free(&memory);
        return NULL;
    }
    const kernel *rows = kernel_select(how.ceiling);
    *ctx = (context){.how = how,
                     .chosen = chosen,
                     .rows = rows,
                     .n = n,
                     .report = {.kernel = isa_names[rows->set], .workers_used = how.team->size * chosen.threads},
                     .memory = memory};
    if (asked->engine->choose) ctx->report.method = how.engine->name;
    if (!prepare(ctx)) ctx->memory.failed = true;
    if (context_ready(ctx)) return ctx;
    context_close(ctx);
    return NULL;
}

void context_close(context *ctx) {
    if (!ctx) return;
    if (ctx->how.engine->release) ctx->how.engine->release(ctx);
    pool memory = ctx->memory; /* the context lives in its own pool */
    pool_free(&memory);
}

void context_host(context *ctx, void (*job)(void *), void *argument) {
    if (!ctx->how.engine->rounds_doubles) {
        job(argument);
        return;
    }
    float_mode callers = float_mode_reset();
    standing_team_host(ctx, ctx->chosen.threads, job, argument);
    float_mode_restore(callers);
}

number context_reduce(context *ctx, number x) {
    if (number_compare(x, ctx->n) < 0) return x;
    word *rest = pool_words(&ctx->memory, ctx->n.length);
    word *scratch = pool_words(&ctx->memory, number_divide_scratch(x.length, ctx->n.length));
    if (!rest || !scratch) return number_of(NULL, 0);
    number_divide(ctx->rows, NULL, rest, x, ctx->n, scratch);
    return number_of(rest, ctx->n.length);
}
