#include "exp/exp.h"

const char *const exp_method_names[EXP_METHOD_COUNT] = {"window", "bin", "sdr"};

bool modular_multiply(const recipe *how, word *r, number a, number b, number n) {
    context *ctx = context_open(how, n);
    if (!ctx) return false;
    a = context_reduce(ctx, a);
    b = context_reduce(ctx, b);
    element *x = context_element(ctx);
    element *y = context_element(ctx);
    bool ready = context_ready(ctx);
    if (ready) {
        context_import(ctx, x, a);
        context_import(ctx, y, b);
        context_multiply(ctx, x, x, y);
        context_export(ctx, r, x);
    }
    ready = ready && context_ready(ctx);
    context_close(ctx);
    return ready;
}

static bool power_in_context(context *ctx, word *r, number base, number exponent) {
    if (!exponent.length) {
        words_zero(r, ctx->n.length);
        r[0] = !number_is_one(ctx->n);
        return true;
    }
    base = context_reduce(ctx, base);
    if (ctx->how.engine->power) return context_ready(ctx) && ctx->how.engine->power(ctx, r, base, exponent);
    switch (ctx->how.exp) {
    case EXP_BIN: return power_by_bits(ctx, r, base, exponent);
    case EXP_SDR: return power_by_signed_digits(ctx, r, base, exponent);
    default: return power_by_window(ctx, r, base, exponent);
    }
}

bool modular_power(const recipe *how, word *r, number base, number exponent, number n, engine_report *report) {
    context *ctx = context_open(how, n);
    if (!ctx) return false;
    bool done = power_in_context(ctx, r, base, exponent);
    if (report) *report = ctx->report;
    context_close(ctx);
    return done;
}
