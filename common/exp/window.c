/* Left-to-right sliding windows over a table of the base's odd powers. */
#include "exp/exp.h"

enum { MAX_WIDTH = 10, MAX_TABLE_BYTES = 64 << 20 };

/* Products besides the squarings: the table, and one for each window. */
static size_t window_cost(size_t bits, unsigned width) { return ((size_t)1 << (width - 1)) + bits / (width + 1); }

static unsigned best_width(const context *ctx, size_t bits) {
    size_t entries_allowed = MAX_TABLE_BYTES / (ctx->element_words * sizeof(element));
    unsigned width = 1;
    while (width < MAX_WIDTH && (size_t)1 << width <= entries_allowed &&
           window_cost(bits, width + 1) < window_cost(bits, width))
        width++;
    return width;
}

bool power_by_window(context *ctx, word *r, number base, number exponent) {
    size_t bits = number_bits(exponent);
    unsigned width = best_width(ctx, bits);
    size_t entries = (size_t)1 << (width - 1);
    size_t apart = round_up(ctx->element_words, CACHE_SPAN / sizeof(element)); /* aligned as context_element's are */
    element *odd_powers = pool_words(&ctx->memory, entries * apart);
    running_product x = {.value = context_element(ctx)};
    if (!context_ready(ctx)) return false;

    context_import(ctx, odd_powers, base);
    if (entries > 1) context_square(ctx, x.value, odd_powers);
    for (size_t i = 1; i < entries; i++)
        context_multiply(ctx, odd_powers + i * apart, odd_powers + (i - 1) * apart, x.value);

    while (bits) {
        size_t low = bits - 1; /* a zero bit is a window of its own */
        if (number_bit(exponent, low)) {
            low = bits - min_size(bits, width);
            while (!number_bit(exponent, low)) low++;
        }
        size_t window = 0;
        for (; bits > low; bits--) {
            window = 2 * window + number_bit(exponent, bits - 1);
            if (x.started) context_square(ctx, x.value, x.value);
        }
        if (window) running_multiply(ctx, &x, odd_powers + window / 2 * apart);
    }
    context_export(ctx, r, x.value);
    return true;
}
