/* Barrett's reciprocal by Newton's iteration on digits, which costs about as much as one modular product.
 *
 * With d = M / B^k in [1/2, 1), the reciprocal of precision p is within 1.01 of B^p / d, and has p + 1 digits. From X
 * of precision h, with p < 2h, the residual e = d*X / B^h - 1 gives the next as (X - X*e) B^(p-h). That is off by under
 * 2/B before the truncations. Those of d and of e lose under 3/B each, and the last one 0.54. */
#include "engine/fft/transform/fft.h"
#include "engine/thresholds.h"

typedef struct {
    const fft_kernel *transforms;
    const kernel *rows;
    digit_format format;
    number m;
    const double *m_digits;
    size_t k;
} divisor;

/* Only the top of M matters. */
static bool by_division(const divisor *of, double *r, size_t p, pool *memory) {
    size_t bits = of->format.bits;
    size_t kept = min_size(of->m.length, (p + 2) * bits / WORD_BITS + 2);
    size_t exponent = (of->k + p) * bits - (of->m.length - kept) * WORD_BITS;
    size_t length = exponent / WORD_BITS + 1;
    word *dividend = pool_words(memory, length);
    word *quotient = pool_words(memory, length);
    word *scratch = pool_words(memory, number_divide_scratch(length, kept));
    if (memory->failed) return false;
    dividend[length - 1] = (word)1 << exponent % WORD_BITS;
    number top = {of->m.words + of->m.length - kept, kept};
    number_divide(of->rows, quotient, dividend, (number){dividend, length}, top, scratch);
    digits_from_number(of->format.bits, r, (span){0, p + 1}, number_of(quotient, length));
    return true;
}

typedef struct {
    fft_plan plan;
    digit_format format; /* of the 2n digits of a wrapped product */
    double *digits, *spectrum, *work, *coefficients;
} products;

/* digits = coefficients + digits * (what `spectrum` holds), modulo B^(2n) + 1. */
static void multiply_digits(const products *with) {
    team solo = team_solo();
    fft_share all = fft_share_all(&solo);
    convolution job = {.plan = &with->plan,
                       .output = WRAPPED,
                       .x = with->digits,
                       .y_spectrum = with->spectrum,
                       .work = with->work,
                       .folded = with->coefficients};
    with->plan.kernel->convolve(&job, &all);
    with->plan.kernel->carry(&with->format, with->digits, all.plain, with->coefficients, &all);
}

static void place_digits(double *r, size_t length, size_t at, const double *from, size_t count) {
    memmove(r + at, from, count * sizeof *r);
    memset(r, 0, at * sizeof *r);
    memset(r + at + count, 0, (length - at - count) * sizeof *r);
}

/* r holds X, and gets the next. Both products have the factor X, and the first is small enough to be wrapped. */
static bool newton_step(const divisor *of, double *r, size_t h, size_t p, pool *memory) {
    size_t n = fft_length_from(of->transforms, p / 2 + 2);
    while (!fft_is_exact(of->transforms, n, of->format.bits, p + 2, h + 1)) n = fft_length_from(of->transforms, n + 1);
    size_t length = 2 * n;
    products with = {.format = {length, of->format.bits, of->format.carry_rounds},
                     .digits = fft_doubles(memory, length),
                     .spectrum = fft_doubles(memory, length),
                     .work = fft_doubles(memory, length),
                     .coefficients = fft_coefficients(memory, length)};
    if (!fft_plan_make(&with.plan, of->transforms, n, QUARTER_TURN, memory)) return false;
    place_digits(with.digits, length, 0, r, h + 1);
    team solo = team_solo();
    fft_share all = fft_share_all(&solo);
    of->transforms->transform(
        &(convolution){.plan = &with.plan, .output = WRAPPED, .y = with.digits, .y_spectrum = with.spectrum}, &all);

    size_t q = min_size(p + 1, of->k); /* digits of d */
    place_digits(with.digits, length, 0, of->m_digits + of->k - q, q + 1);
    with.coefficients[(q + h) % length] = (q + h) / length % 2 ? 1 : -1;
    multiply_digits(&with); /* e * B^(q+h) */

    size_t kept = p - h + 2;
    place_digits(with.digits, length, 0, with.digits + q + 1 - kept, kept);
    memset(with.coefficients, 0, length * sizeof(double));
    multiply_digits(&with); /* X*e * B^(p+1) */

    place_digits(r, p + 1, p - h, r, h + 1);
    for (size_t i = 0; i < kept; i++) r[i] -= with.digits[h + 1 + i];
    digits_settle(of->format.bits, r + p - h, h + 1);
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion)
static bool reciprocal(const divisor *of, double *r, size_t p) {
    pool memory = {0};
    size_t h = p / 2 + 1;
    bool done = p * of->format.bits < NEWTON_BITS ? by_division(of, r, p, &memory)
                                                  : reciprocal(of, r, h) && newton_step(of, r, h, p, &memory);
    pool_free(&memory);
    return done;
}

bool fft_reciprocal(const fft_kernel *transforms, const kernel *rows, digit_format format, double *r, number m,
                    const double *m_digits) {
    return reciprocal(&(divisor){transforms, rows, format, m, m_digits, number_bits(m) / format.bits}, r, format.n - 1);
}
