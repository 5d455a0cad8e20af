#ifdef __x86_64__
#define LANES_AVX512
#include "engine/digits52/product.h"

#define WIDTH(vectors)                                                                                                 \
    case vectors:                                                                                                      \
        product_or_square(mod, r, a, b, vectors);                                                                      \
        break;
#define FOUR_WIDTHS(base) WIDTH((base) + 1) WIDTH((base) + 2) WIDTH((base) + 3) WIDTH((base) + 4)

void product52_ifma(const modulus52 *mod, uint64_t *r, const uint64_t *a, const uint64_t *b) {
    _Static_assert(MOST_VECTORS == 20, "each width needs its case");
    switch ((mod->digits + LANES - 1) / LANES) {
        FOUR_WIDTHS(0)
        FOUR_WIDTHS(4)
        FOUR_WIDTHS(8)
        FOUR_WIDTHS(12)
        FOUR_WIDTHS(16)
    default: __builtin_trap();
    }
}
#endif
