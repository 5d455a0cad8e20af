/* Right-to-left exponentiation by signed digits, as in Khalifa's dissertation. A third of the digits are
 * not zero, against half of the bits. Those of -1 build a divisor, which is inverted once at the end. */
#include "exp/exp.h"

bool power_by_signed_digits(context *ctx, word *r, number base, number exponent) {
    size_t length = ctx->n.length;
    element *square = context_element(ctx);
    running_product dividend = {.value = context_element(ctx)};
    running_product divisor = {.value = context_element(ctx)};
    word *inverse = pool_words(&ctx->memory, length);
    word *scratch = pool_words(&ctx->memory, number_euclid_scratch(length));
    if (!context_ready(ctx)) return false;

    context_import(ctx, square, base);
    size_t bits = number_bits(exponent);
    unsigned carry = 0;
    for (size_t i = 0; i < bits || carry; i++) {
        if (i) context_square(ctx, square, square);
        unsigned low = number_bit(exponent, i) + carry;
        carry = (low + number_bit(exponent, i + 1)) / 2;
        if (low == 1) running_multiply(ctx, carry ? &divisor : &dividend, square);
    }

    if (divisor.started) {
        context_export(ctx, inverse, divisor.value);
        /* A base that shares a factor with N has no inverse, and needs a method without one. */
        if (!number_invert(ctx->rows, inverse, number_of(inverse, length), ctx->n, scratch))
            return power_by_bits(ctx, r, base, exponent);
        context_import(ctx, square, number_of(inverse, length));
        running_multiply(ctx, &dividend, square);
    }
    context_export(ctx, r, dividend.value);
    return true;
}
