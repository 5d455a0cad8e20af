/* product.h on AVX-512, compiled once for each number of vectors so that its loops unroll. */
#ifdef __x86_64__
#define LANES_AVX512
#include "engine/digits52/product.h"

#define FOR_EACH_WIDTH(X)                                                                                              \
    X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) X(16) X(17) X(18) X(19) X(20)

/* Each width has a function of its own. GCC 8 takes half a minute over one function that holds them all. */
#define DEFINE_PRODUCT(vectors)                                                                                        \
    static void product_##vectors(const modulus52 *mod, uint64_t *r, const uint64_t *a, const uint64_t *b) {           \
        product_or_square(mod, r, a, b, vectors);                                                                      \
    }
FOR_EACH_WIDTH(DEFINE_PRODUCT)

product52 *product52_ifma(size_t vectors) {
#define LIST_PRODUCT(vectors) product_##vectors,
    static product52 *const by_width[] = {FOR_EACH_WIDTH(LIST_PRODUCT)};
    _Static_assert(sizeof by_width / sizeof *by_width == MOST_VECTORS, "each width needs its function");
    return by_width[vectors - 1];
}
#endif
