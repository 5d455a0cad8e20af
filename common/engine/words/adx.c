#include "engine/words/adx.h"

#if defined(__x86_64__) && defined(__ELF__) && WORD_BITS == 64
short_product short_product_1, short_product_2, short_product_3, short_product_4, short_product_5, short_product_6,
    short_product_7;
block_multiply block_multiply_5, block_multiply_6, block_multiply_7, block_multiply_8;
block_square block_square_5, block_square_6, block_square_7, block_square_8;
block_add_diagonal block_add_diagonal_5, block_add_diagonal_6, block_add_diagonal_7, block_add_diagonal_8;
block_reduce block_reduce_5, block_reduce_6, block_reduce_7, block_reduce_8;

short_product *short_product_for(size_t s) {
    static short_product *const products[] = {short_product_1, short_product_2, short_product_3, short_product_4,
                                              short_product_5, short_product_6, short_product_7};
    return s <= COUNT_OF(products) ? products[s - 1] : NULL;
}

/* A step costs one product more than its width, and a narrow block may need less padding. */
static uint64_t cost_of(const block_kernel *blocks, size_t s) {
    uint64_t count = ceil_div(s, blocks->width);
    return count * count * blocks->width * (blocks->width + 1);
}

const block_kernel *block_kernel_for(size_t s) {
    static const block_kernel kernels[] = {
        {8, block_multiply_8, block_square_8, block_add_diagonal_8, block_reduce_8},
        {7, block_multiply_7, block_square_7, block_add_diagonal_7, block_reduce_7},
        {6, block_multiply_6, block_square_6, block_add_diagonal_6, block_reduce_6},
        {5, block_multiply_5, block_square_5, block_add_diagonal_5, block_reduce_5},
    };
    const block_kernel *best = kernels;
    for (size_t i = 1; i < COUNT_OF(kernels); i++)
        if (cost_of(&kernels[i], s) < cost_of(best, s)) best = &kernels[i];
    return best;
}
#else
short_product *short_product_for(size_t s) {
    (void)s;
    return NULL;
}

const block_kernel *block_kernel_for(size_t s) {
    (void)s;
    return NULL;
}
#endif
