/* Separated operand scanning with a squaring of its own, which makes each cross product once and doubles
 * them. On ADX it takes eight rows at a time, where padding N to whole blocks costs less than that gains. */
#include "engine/montgomery/modulus.h"
#include "engine/thresholds.h"

typedef struct {
    modulus mod;
    bool in_blocks;
} words_context;

#if defined(__x86_64__) && defined(__ELF__) && WORD_BITS == 64
enum { BLOCK = 8 };
/* In all four, length is a positive multiple of BLOCK. */

/* t[0..length + 8) = t[0..length) + x * y[0..8) */
void block_multiply(word *t, const word *x, size_t length, const word *y);
/* The same for the products x[j] * x[k] with k < j and k < 8. */
void block_square(word *t, const word *x, size_t length);
/* t[0..2 length) = 2t + each x[j]^2 at word 2j */
void block_add_diagonal(word *t, const word *x, size_t length);
/* Adds to t[0..length + 8) the multiple of n that would zero its first eight words, and `carry` at word
 * `length`. Returns the carry out. */
word block_reduce(word *t, const word *n, size_t length, word n0, word carry);

static void product_in_blocks(const modulus *mod, const word *a, const word *b) {
    size_t s = mod->s;
    word *t = mod->t;
    words_zero(t, s);
    if (a == b) {
        for (size_t i = 0; i < s; i += BLOCK) block_square(t + 2 * i, a + i, s - i);
        block_add_diagonal(t, a, s);
    } else {
        for (size_t i = 0; i < s; i += BLOCK) block_multiply(t + i, a, s, b + i);
    }
    word carry = 0;
    for (size_t i = 0; i < s; i += BLOCK) carry = block_reduce(t + i, mod->n, s, mod->n0, carry);
    t[2 * s] = carry;
}
#define HAVE_BLOCKS
#endif

static void square_by_rows(const kernel *rows, word *t, const word *a, size_t s) {
    words_zero(t, s);
    for (size_t i = 0; i < s; i++) t[s + i] = rows->row1(t + 2 * i + 1, a + i + 1, a[i], s - i - 1);
    words_add(t, t, t, 2 * s);
    word carry = 0;
    for (size_t i = 0; i < s; i++) {
        t[2 * i] = multiply_add(a[i], a[i], t[2 * i], &carry);
        t[2 * i + 1] += carry;
        carry = t[2 * i + 1] < carry;
    }
}

static void product_by_rows(const modulus *mod, const word *a, const word *b) {
    const kernel *rows = mod->base.rows;
    size_t s = mod->s;
    word *t = mod->t;
    if (a == b)
        square_by_rows(rows, t, a, s);
    else
        number_multiply(rows, t, (number){a, s}, (number){b, s});
    /* Each row's carry waits in the word that the row has zeroed. */
    for (size_t i = 0; i < s; i++) t[i] = rows->row1(t + i, mod->n, t[i] * mod->n0, s);
    t[2 * s] = words_add(t + s, t + s, t, s);
}

static bool words_prepare(context *ctx) {
    size_t s = ctx->n.length;
#ifdef HAVE_BLOCKS
    size_t padded = round_up(s, BLOCK);
    ((words_context *)ctx)->in_blocks = kernel_is_tuned(ctx->rows) && padded * padded <= s * (s + ROW_OVERHEAD_WORDS);
    if (((words_context *)ctx)->in_blocks) s = padded;
#endif
    return modulus_prepare(ctx, s);
}

static void words_multiply(context *ctx, element *r, const element *a, const element *b) {
    const modulus *mod = modulus_of(ctx);
#ifdef HAVE_BLOCKS
    (((words_context *)ctx)->in_blocks ? product_in_blocks : product_by_rows)(mod, a, b);
#else
    product_by_rows(mod, a, b);
#endif
    modulus_final_subtraction(mod, r, mod->t + mod->s);
}

const engine words_method = {.name = "words", MONTGOMERY_ENGINE(words_context, words_prepare, words_multiply)};
