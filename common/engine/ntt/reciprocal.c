/* A reciprocal by Newton's iteration, which costs about as much as three products. W is 2^w. */
#include "engine/ntt/ntt.h"
#include "engine/thresholds.h"

typedef struct {
    const ntt_kernel *transforms;
    const kernel *rows;
} tools;

static bool by_division(tools with, word *r, number d, pool *memory) {
    size_t length = 2 * d.length;
    word *dividend = pool_words(memory, length);
    word *quotient = pool_words(memory, length);
    word *scratch = pool_words(memory, number_divide_scratch(length, d.length));
    if (memory->failed) return false;
    memset(dividend, 0xff, length * sizeof *dividend);
    number_divide(with.rows, quotient, dividend, (number){dividend, length}, d, scratch);
    words_copy(r, quotient, d.length + 1);
    return true;
}

/* `half` is the reciprocal of d's top h words. Lowered by 8, it is below that of d, so the residual
 * W^(s+h) - d * half is positive and under 12 * W^s. The step squares the relative error, which leaves under
 * one unit since 2h > s, and its two truncations lose under two more. */
static bool newton_step(tools with, word *r, number d, word *half, size_t h, pool *memory) {
    size_t s = d.length;
    word *residual = pool_words(memory, s + h + 1);
    word *correction = pool_words(memory, s + 3);
    if (memory->failed) return false;
    words_negate(half, half, h + 1);
    words_add_carry(half, h + 1, 8);
    words_negate(half, half, h + 1);

    number estimate = {half, h + 1};
    if (!ntt_multiply(with.transforms, residual, d, estimate)) return false;
    words_negate(residual, residual, s + 1);
    if (!ntt_multiply(with.transforms, correction, estimate, (number){residual + h - 1, s - h + 2})) return false;
    number_store(r, s + 1, (number){correction + h + 1, s - h + 2});
    words_add(r + s - h, r + s - h, half, h + 1);
    return true;
}

/* r[0..s] = W^(2s) / d, too low by at most 3, for d of s words with its top bit set. */
// NOLINTNEXTLINE(misc-no-recursion)
static bool normalised_reciprocal(tools with, word *r, number d) {
    pool memory = {0};
    size_t h = d.length / 2 + 1;
    bool done = false;
    if (d.length * WORD_BITS < thresholds_for(with.transforms->set)->newton_bits) {
        done = by_division(with, r, d, &memory);
    } else {
        word *half = pool_words(&memory, h + 1);
        done = half && normalised_reciprocal(with, half, (number){d.words + d.length - h, h}) &&
               newton_step(with, r, d, half, h, &memory);
    }
    pool_free(&memory);
    return done;
}

bool ntt_reciprocal(const ntt_kernel *transforms, const kernel *rows, word *r, size_t length, size_t exponent,
                    number d) {
    size_t bits = number_bits(d);
    size_t s = max_size(d.length, ceil_div(exponent - bits, WORD_BITS));
    pool memory = {0};
    word *scaled = pool_words(&memory, s);
    word *reciprocal = pool_words(&memory, s + 1);
    bool done = !memory.failed;
    if (done) { /* scaled = d * 2^(ws - bits), so its reciprocal is 2^(ws + bits) / d */
        words_shift_left(scaled + s - d.length, d.words, d.length, (unsigned)(d.length * WORD_BITS - bits));
        done = normalised_reciprocal((tools){transforms, rows}, reciprocal, (number){scaled, s});
    }
    for (size_t j = 0; done && j < length; j++)
        r[j] =
            (word)number_field((number){reciprocal, s + 1}, s * WORD_BITS + bits - exponent + j * WORD_BITS, WORD_BITS);
    pool_free(&memory);
    return done;
}
