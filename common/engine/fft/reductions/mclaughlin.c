/* McLaughlin's product (Math. Comp. 73, 2004): Montgomery's method, with no product of full length.
 *
 * With y = B^(n/2), take R = y^2 - y + 1 and Q = y^2 + 1. A product modulo either is one transform of length n/2: see
 * fft.h. The element of x is x*R mod N, and a product takes three steps:
 *   1. a*b modulo R;
 *   2. m = that times -1/N, modulo R, so that R divides a*b + m*N;
 *   3. t = (a*b + m*N) / R, modulo Q. There R is -y and y^2 is -1, so dividing by R is multiplying by y.
 * A squaring costs seven transforms of length n/2, and Barrett's as much as ten.
 *
 * Any n digits are worth at most 0.532 y^2. With N, |a| and |b| below y^2 / 4, that makes |t| < (0.0625 + 0.133) y^2.
 * So t is an element again, and no other value of n digits is the same modulo Q.
 *
 * N must be prime to R. The usual R is y^2 + 1, which would rule out Fermat numbers. A prime factor of this one is 1
 * modulo 96, and divides no Fermat number and no 2^k - 1 with an odd k. */
#include "engine/fft/reductions/reduction.h"

bool mclaughlin_scale(reduction *self, size_t bits) {
    context *ctx = &self->base;
    self->format = fft_format_for(self->transforms, bits, MCLAUGHLIN);
    size_t length = reduction_words(self);
    size_t y_bits = self->format.n / 2 * self->format.bits;
    word *r = pool_words(&ctx->memory, length);
    size_t product = length + ctx->n.length;
    self->scratch = pool_words(&ctx->memory, product + number_divide_scratch(product, ctx->n.length));
    if (ctx->memory.failed) return false;
    r[0] = 1;
    for (size_t at = y_bits; at < 2 * y_bits; at += 16) words_place_field(r, length, at, 0xffff); /* 16 divides n/2 */
    self->r = number_of(r, length);
    self->m = ctx->n;
    return true;
}

/* -1/N mod R, as the one of its two nearest values that fits n signed digits. */
constant_search mclaughlin_constant(const reduction *self, word *inverse) {
    number r = self->r;
    pool memory = {0};
    word *scratch = pool_words(&memory, number_euclid_scratch(r.length));
    if (!scratch) return LACKS_MEMORY;
    bool exists = number_invert(self->base.rows, inverse, self->m, r, scratch);
    pool_free(&memory);
    if (!exists) return SHARES_A_FACTOR;
    if (number_bits(number_of(inverse, r.length)) < number_bits(r)) return FOUND_NEGATIVE;
    words_sub(inverse, r.words, inverse, r.length);
    return FOUND_POSITIVE;
}

/* This rounds in the same way as round_product. */
static double nearest_whole(double x) { return x + 0x1.8p52 - 0x1.8p52; }

/* Carrying takes what leaves the top column away from column 0, since y^2 is -1 modulo Q. Modulo R it is y - 1, so that
 * carry must also be added to column n/2. The first halo holds the negated top coefficients, from which it follows. */
static void add_top_carry(const reduction *self, const fft_share *share) {
    if (!team_leads(share->workers)) return;
    double base = (double)((uint32_t)1 << self->format.bits);
    double fraction = 1 / base;
    size_t rounds = self->format.carry_rounds;
    double top[MOST_ROUNDS]; /* from the highest column down */
    for (size_t j = 0; j < rounds; j++) top[j] = -*(self->folded - 1 - j);
    double leaving = 0;
    for (size_t left = rounds; left; left--) { /* the columns that can still reach the top */
        double carry = nearest_whole(top[0] * fraction);
        leaving += carry;
        for (size_t j = 0; j + 1 < left; j++) {
            double from_below = nearest_whole(top[j + 1] * fraction);
            top[j] += from_below - carry * base;
            carry = from_below;
        }
    }
    self->folded[distance_in(share->packed, share, self->half->n)] += leaving;
}

static void step_modulo_r(const reduction *self, const fft_share *share, const convolution *step) {
    self->convolve(step, share);
    add_top_carry(self, share);
    reduction_carry(self, share, self->between, share->packed, self->folded);
}

void mclaughlin_product(const reduction *self, const fft_share *share, double *r, const double *a, const double *b) {
    convolution step = {.plan = self->first, .output = SIXTHS, .x = a, .work = self->work, .folded = self->folded};
    if (a != b) {
        step.y = b;
        step.y_spectrum = self->other;
    }
    step_modulo_r(self, share, &step);

    step.x = self->between;
    step.x_is_packed = true;
    step.y = NULL;
    step.y_spectrum = self->first_constant;
    step_modulo_r(self, share, &step);

    step.plan = self->half;
    step.output = TURNED;
    step.y_spectrum = self->modulus;
    /* Other threads may read a transform's buffer until the next exchange, so the buffers alternate. */
    convolution factor = {
        .plan = self->half, .output = TURNED, .y = b, .y_spectrum = self->factors[1], .work = self->work};
    if (a != b) self->transform(&factor, share);
    factor.y = a;
    factor.y_spectrum = self->factors[0];
    factor.work = self->other;
    self->transform(&factor, share);
    step.addend[0] = self->factors[0];
    step.addend[1] = self->factors[a != b];
    self->convolve(&step, share);
    reduction_carry(self, share, r, share->plain, self->folded);
}
