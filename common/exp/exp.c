#include "exp/exp.h"

const char *const exp_method_names[EXP_METHOD_COUNT] = {"window", "bin", "sdr"};

typedef struct {
    context *ctx;
    word *r;
    number x, y;
    bool done;
} calculation;

void context_plain_product(context *ctx, word *r, number a, number b, element *x, element *y) {
    context_import(ctx, y, b);
    if (ctx->how.engine->takes_plain_factor) {
        plain_import(ctx, x, a);
        context_multiply(ctx, x, x, y);
        plain_export(ctx, r, x);
    } else {
        context_import(ctx, x, a);
        context_multiply(ctx, x, x, y);
        context_export(ctx, r, x);
    }
}

static void multiply(void *argument) {
    calculation *task = argument;
    context *ctx = task->ctx;
    number a = context_reduce(ctx, task->x);
    number b = context_reduce(ctx, task->y);
    element *x = context_element(ctx);
    element *y = context_element(ctx);
    if (!context_ready(ctx)) return;
    context_plain_product(ctx, task->r, a, b, x, y);
    task->done = context_ready(ctx);
}

static bool power_by_method(context *ctx, word *r, number base, number exponent) {
    if (ctx->how.exp == EXP_BIN) return power_by_bits(ctx, r, base, exponent);
    if (ctx->how.exp == EXP_SDR) return power_by_signed_digits(ctx, r, base, exponent);
    if (spare_thread_pays(ctx, exponent)) return power_with_spare_thread(ctx, r, base, exponent);
    return power_by_window(ctx, r, base, exponent);
}

bool context_power(context *ctx, word *r, number base, number exponent) {
    if (!exponent.length) {
        words_zero(r, ctx->n.length);
        r[0] = !number_is_one(ctx->n);
        return true;
    }
    base = context_reduce(ctx, base);
    if (ctx->how.engine->power) return context_ready(ctx) && ctx->how.engine->power(ctx, r, base, exponent);
    if (!ctx->chosen.in_registers) return power_by_method(ctx, r, base, exponent);
    ctx->chosen.in_registers(ctx->rows, r, base, exponent, ctx->n);
    return context_ready(ctx);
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
    recipe sized = *how;
    sized.products = number_bits(exponent);
    /* A context would cost a very short power a third of its time. */
    bool may_be_short = n.length <= 2 && how->engine->choose && exponent.length && number_compare(base, n) < 0;
    short_power *in_registers = may_be_short ? how->engine->choose(&sized, n).in_registers : NULL;
    if (in_registers) {
        in_registers(kernel_select(how->ceiling), r, base, exponent, n);
        return true;
    }
    context *ctx = context_open(&sized, n);
    bool done = ctx && context_calculate(ctx, true, r, base, exponent);
    context_close(ctx);
    return done;
}
