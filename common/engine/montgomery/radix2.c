/* Bit-serial Montgomery multiplication, for a processor without a fast multiplier: for each bit of a,
 * add b if it is set, add n if the sum is odd, and halve. After Chuthamsatid and Patel's two stages. */
#include "engine/montgomery/modulus.h"

static bool radix2_prepare(context *ctx) {
    ctx->report.kernel = isa_names[ISA_PORTABLE];
    return modulus_prepare_unpadded(ctx);
}

static void radix2_multiply(context *ctx, element *r, const element *a, const element *b) {
    const modulus *mod = modulus_of(ctx);
    size_t s = mod->s;
    word *t = mod->t;
    words_zero(t, s + 1);
    for (size_t i = 0; i < s * WORD_BITS; i++) {
        if (a[i / WORD_BITS] >> i % WORD_BITS & 1) t[s] += words_add(t, t, b, s);
        if (t[0] % 2) t[s] += words_add(t, t, mod->n, s);
        words_shift_right(t, t, s + 1, 1);
    }
    modulus_final_subtraction(mod, r, t);
}

/* Masks replace both branches, which lets the two additions and the halving share one pass. */
static inline void branchless_step(word *t, const word *b, const word *n, size_t s, word bit) {
    word with_b = 0 - (bit & 1);
    word with_n = 0 - ((t[0] ^ (b[0] & with_b)) & 1);
    dword sum = (dword)t[0] + (b[0] & with_b) + (n[0] & with_n);
    for (size_t j = 1; j < s; j++) {
        word below = (word)sum;
        sum = (dword)t[j] + (b[j] & with_b) + (n[j] & with_n) + high_word(sum);
        t[j - 1] = below >> 1 | (word)sum << (WORD_BITS - 1);
    }
    word top = t[s] + high_word(sum);
    t[s - 1] = (word)sum >> 1 | top << (WORD_BITS - 1);
    t[s] = top >> 1;
}

static void branchless_multiply(context *ctx, element *r, const element *a, const element *b) {
    const modulus *mod = modulus_of(ctx);
    words_zero(mod->t, mod->s + 1);
    for (size_t i = 0; i < mod->s; i++) {
        word bits = a[i];
        unsigned left = WORD_BITS;
        for (; left >= 3; left -= 3, bits >>= 3) { /* unrolled by three, as theirs is */
            branchless_step(mod->t, b, mod->n, mod->s, bits);
            branchless_step(mod->t, b, mod->n, mod->s, bits >> 1);
            branchless_step(mod->t, b, mod->n, mod->s, bits >> 2);
        }
        for (; left; left--, bits >>= 1) branchless_step(mod->t, b, mod->n, mod->s, bits);
    }
    modulus_final_subtraction(mod, r, mod->t);
}

const engine radix2_engine = {.name = "radix2",
                              .summary = "Montgomery's method one bit at a time",
                              MONTGOMERY_ENGINE(modulus, radix2_prepare, radix2_multiply)};

const engine radix2_branchless_engine = {.name = "radix2-branchless",
                                         .summary = "the same with masks for branches, and unrolled",
                                         MONTGOMERY_ENGINE(modulus, radix2_prepare, branchless_multiply)};
