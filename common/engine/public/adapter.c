/* Makes an engine that is written against montbench_engine.h look like any other. */
#include "engine/public/public.h"

void public_fail(const mb_context *ctx, const char *problem) {
    const engine *failing = ctx->base.how.engine;
    if (failing->end_launch) failing->end_launch(failing->name, problem);
    __builtin_trap(); /* a fault in one of our own */
}

void public_agree_on_memory(mb_context *ctx, bool has_memory) {
    if (ctx->base.how.engine->end_launch) {
        if (!has_memory) public_fail(ctx, "out of memory");
    } else if (!team_agree(ctx->base.how.team, has_memory)) {
        longjmp(ctx->lacks_memory, 1); /* libmont must not exit */
    }
}

static mb_context *handle(context *ctx) { return (mb_context *)ctx; }

static void after_call(const mb_context *self) {
    if (self->stage != BETWEEN_ROUNDS)
        public_fail(self, "a call sent or received, and returned without ending the round by mb_gather or mb_barrier");
}

static bool prepare(context *ctx) {
    mb_context *self = handle(ctx);
    size_t s = ctx->n.length;
    ctx->element_words = s;
    ctx->report.kernel = "own";
    self->theirs = ctx->how.engine->declared;
    self->is_preparing = true;
    if (setjmp(self->lacks_memory)) return false;
    self->given = mb_allocate(self, s * sizeof(word));
    self->result = mb_allocate(self, s * sizeof(word));
    self->scratch = mb_allocate(self, number_divide_scratch(ROOM_IN_SCRATCH(s), s) * sizeof(word));
    self->state = self->theirs->prepare(self, ctx->n.words, s);
    if (!self->state) public_fail(self, "prepare returned NULL");
    after_call(self);
    public_agree_on_memory(self, true);
    self->is_preparing = false;
    return true;
}

static void import(context *ctx, element *r, number x) {
    mb_context *self = handle(ctx);
    number_store(self->given, ctx->n.length, x);
    self->theirs->to_element(self->state, r, self->given);
    after_call(self);
}

static void export(context *ctx, word *r, const element *a) {
    handle(ctx)->theirs->to_residue(handle(ctx)->state, r, a);
    after_call(handle(ctx));
}

static void multiply(context *ctx, element *r, const element *a, const element *b) {
    handle(ctx)->theirs->multiply(handle(ctx)->state, r, a, b);
    after_call(handle(ctx));
}

static void square(context *ctx, element *r, const element *a) {
    handle(ctx)->theirs->square(handle(ctx)->state, r, a);
    after_call(handle(ctx));
}

static bool power(context *ctx, word *r, number base, number exponent) {
    mb_context *self = handle(ctx);
    number_store(self->given, ctx->n.length, base);
    self->theirs->power(self->state, self->result, self->given, exponent.words, exponent.length);
    after_call(self);
    words_copy(r, self->result, ctx->n.length);
    return true;
}

static void release(context *ctx) {
    mb_context *self = handle(ctx);
    if (self->theirs->release) self->theirs->release(self->state);
    pool_free(&self->memory);
}

#define ADAPTED(engine_name, theirs)                                                                                   \
    .name = (engine_name), .declared = (theirs), .context_bytes = sizeof(mb_context), .prepare = prepare,              \
    .multiply = multiply, .release = release

engine public_engine(const char *name, const mb_engine *theirs) {
    return (engine){ADAPTED(name, theirs),
                    .style = theirs->uses_team ? SPMD : SEQUENTIAL,
                    .import = theirs->to_element ? import : plain_import,
                    .export = theirs->to_residue ? export : plain_export,
                    .square = theirs->square ? square : NULL,
                    .power = theirs->power ? power : NULL};
}

/* own_engines/examples/bipartite.c */
const engine bipartite_engine = {ADAPTED("bipartite", &montbench_engine),
                                 .summary = "two workers reduce from opposite ends, and exchange once", .style = SPMD,
                                 .import = import, .export = export};
