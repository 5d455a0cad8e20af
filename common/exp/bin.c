/* Right-to-left binary exponentiation. */
#include "exp/exp.h"

bool power_by_bits(context *ctx, word *r, number base, number exponent) {
    element *square = context_element(ctx);
    running_product x = {.value = context_element(ctx)};
    if (!context_ready(ctx)) return false;

    context_import(ctx, square, base);
    size_t bits = number_bits(exponent);
    for (size_t i = 0; i < bits; i++) {
        if (i) context_square(ctx, square, square);
        if (number_bit(exponent, i)) running_multiply(ctx, &x, square);
    }
    context_export(ctx, r, x.value);
    return true;
}
