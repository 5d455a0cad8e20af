/* Barrett's reduction on the transform.
 *
 * Products are taken modulo M, which is N shifted up to fill exactly k = n - 2 digits. So every cut falls at the same
 * columns, whatever N is. An element is a residue t with |t| < M, and has no Montgomery factor.
 * With mu = B^(2k+1) / M, a product takes three steps:
 *   1. top = a*b / B^(k-1), keeping a*b modulo B^n + 1 as well;
 *   2. q = top * mu / B^n, which is within 0.54 of a*b / M;
 *   3. t = a*b - q*M. Since |t| < 0.54 M, its value modulo B^n + 1 settles it, and half the length is enough.
 *
 * Why 0.54: a division by a power of B drops signed digits, which add up to at most e = D / (B - 1) < 0.532. Step 2
 * loses that much. Step 1's e is multiplied by mu / B^n <= 2/B, and mu's own error of 1.01 by top / B^n <= 1/B. With B
 * >= 2^12, those two add under 0.001. */
#include "engine/fft/reductions/reduction.h"

enum { TOP_GUARD = BARRETT_SPARE_DIGITS + 1 /* digits of `top` that lie below the upper half */ };

_Static_assert(TOP_GUARD + MOST_ROUNDS <= LEAST_HALO, "carrying must find all that it depends on");

bool barrett_scale(reduction *self, size_t bits) {
    context *ctx = &self->base;
    self->format = fft_format_for(self->transforms, bits, BARRETT);
    size_t m_bits = (self->format.n - BARRETT_SPARE_DIGITS) * self->format.bits;
    size_t length = m_bits / WORD_BITS + 2;
    word *m = pool_words(&ctx->memory, length);
    self->scratch = pool_words(&ctx->memory, length + number_divide_scratch(length, ctx->n.length));
    if (ctx->memory.failed) return false;
    self->shift = m_bits - number_bits(ctx->n);
    word *start = m + self->shift / WORD_BITS;
    start[ctx->n.length] = words_shift_left(start, ctx->n.words, ctx->n.length, self->shift % WORD_BITS);
    self->m = number_of(m, length);
    return true;
}

/* It costs about one product on one core. */
const double *barrett_constant(reduction *self, pool *memory) {
    digit_format format = self->format;
    double *m_digits = fft_doubles(memory, format.n);
    double *mu_digits = fft_doubles(memory, format.n);
    if (memory->failed) return NULL;
    digits_from_number(format.bits, m_digits, (span){0, format.n}, self->m);
    self->m_digits = m_digits;
    return fft_reciprocal(self->transforms, self->base.rows, format, mu_digits, self->m, m_digits) ? mu_digits : NULL;
}

void barrett_product(const reduction *self, const fft_share *share, double *r, const double *a, const double *b) {
    convolution step = {.plan = self->first, .x = a, .work = self->work, .folded = self->folded, .upper = self->upper};
    step.output = BOTH_HALVES;
    if (a != b) {
        step.y = b;
        step.y_spectrum = self->other;
    }
    self->convolve(&step, share);
    reduction_carry(self, share, self->between, share->packed, self->upper - TOP_GUARD);

    step.output = UPPER_HALF;
    step.x = self->between;
    step.x_is_packed = true;
    step.y = NULL;
    step.y_spectrum = self->first_constant;
    self->convolve(&step, share);
    reduction_carry(self, share, self->between, share->packed, self->upper);

    step.plan = self->half;
    step.output = WRAPPED;
    step.y_spectrum = self->modulus;
    self->convolve(&step, share);
    reduction_carry(self, share, r, share->plain, self->folded);
}

void barrett_divide(const reduction *self, word *r, const double *digits) {
    size_t length = self->m.length;
    word *residue = self->scratch;
    if (digits_to_words(self->format.bits, residue, length, digits, self->format.n))
        words_add(residue, residue, self->m.words, length);
    number_divide(self->base.rows, NULL, r, number_of(residue, length), self->base.n, residue + length);
}
