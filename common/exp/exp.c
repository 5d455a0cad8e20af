#include "exp/exp.h"

const char *const exp_method_names[EXP_METHOD_COUNT] = {"window", "bin", "sdr"};

typedef struct {
    context *ctx;
    word *r;
    number x, y;
    bool done;
} calculation;

static void multiply(void *argument) {
    calculation *task = argument;
    context *ctx = task->ctx;
    number a = context_reduce(ctx, task->x);
    number b = context_reduce(ctx, task->y);
    element *x = context_element(ctx);
    element *y = context_element(ctx);
    if (!context_ready(ctx)) return;
    context_import(ctx, x, a);
    context_import(ctx, y, b);
    context_multiply(ctx, x, x, y);
    context_export(ctx, task->r, x);
    task->done = context_ready(ctx);
}

bool context_power(context *ctx, word *r, number base, number exponent) {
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
    default:
        return (spare_thread_pays(ctx, exponent) ? power_with_spare_thread : power_by_window)(ctx, r, base, exponent);
    }
}

engine_report context_power_report(const context *ctx, number exponent) {
    engine_report report = ctx->report;
    if (spare_thread_pays(ctx, exponent)) report.workers_used = 2;
    return report;
}

static void power(void *argument) {
    calculation *task = argument;
    task->done = context_power(task->ctx, task->r, task->x, task->y);
}

bool context_calculate(context *ctx, bool is_power, word *r, number x, number y) {
    pool mark = ctx->memory;
    calculation task = {ctx, r, x, y, false};
    context_host(ctx, is_power ? power : multiply, &task);
    pool_rewind(&ctx->memory, mark);
    return task.done;
}

bool modular_multiply(const recipe *how, word *r, number a, number b, number n) {
    context *ctx = context_open(how, n);
    bool done = ctx && context_calculate(ctx, false, r, a, b);
    context_close(ctx);
    return done;
}

bool modular_power(const recipe *how, word *r, number base, number exponent, number n) {
    context *ctx = context_open(how, n);
    bool done = ctx && context_calculate(ctx, true, r, base, exponent);
    context_close(ctx);
    return done;
}
