/* Modular multiplication and exponentiation on any engine. Nothing here is constant-time. */
#pragma once

#include "engine/engine.h"

extern const char *const exp_method_names[EXP_METHOD_COUNT];

/* Each does its own set-up for n, which is odd. Operands may exceed n. r takes n.length words, is fully
 * reduced, and may overlap an operand other than n. False if memory runs out. */
bool modular_multiply(const recipe *how, word *r, number a, number b, number n);
bool modular_power(const recipe *how, word *r, number base, number exponent, number n);

/* Either of those in a context that is open already, which it leaves as it found it. */
bool context_calculate(context *ctx, bool is_power, word *r, number x, number y);
/* These two are for a job that runs inside context_host. The product needs operands below n, and two elements to work
 * in. */
void context_plain_product(context *ctx, word *r, number a, number b, element *x, element *y);
bool context_power(context *ctx, word *r, number base, number exponent);

/* Returns what the engine would do for that exponent. */
engine_report context_power_report(const context *ctx, number exponent);

/* The methods behind modular_power. The base is below N, and the exponent is not zero. */
bool power_by_window(context *ctx, word *r, number base, number exponent);
bool power_with_spare_thread(context *ctx, word *r, number base, number exponent);
bool power_by_bits(context *ctx, word *r, number base, number exponent);
bool power_by_signed_digits(context *ctx, word *r, number base, number exponent);

/* Whether power_with_spare_thread takes the place of power_by_window. */
bool spare_thread_pays(const context *ctx, number exponent);

/* A running product that starts as 1 without spending a multiplication on it. */
typedef struct {
    element *value;
    bool started;
} running_product;

static inline void running_multiply(context *ctx, running_product *product, const element *factor) {
    if (product->started)
        context_multiply(ctx, product->value, product->value, factor);
    else
        context_copy(ctx, product->value, factor);
    product->started = true;
}
