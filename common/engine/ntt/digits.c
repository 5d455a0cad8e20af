/* Between words and the transform's signed digits, and a plain product on top of them. */
#include <assert.h>

#include "engine/ntt/ntt.h"

void digits_from_number(const ntt_plan *plan, double *r, number x) {
    unsigned b = plan->digit_bits;
    int64_t carry = 0;
    for (size_t i = 0; i < plan->n; i++) {
        int64_t digit = (int64_t)number_field(x, i * b, b) + carry;
        carry = (digit + ((int64_t)1 << (b - 1))) >> b;
        r[i] = (double)(digit - (carry << b));
    }
    assert(!carry);
}

bool digits_to_words(const ntt_plan *plan, word *r, size_t length, const double *digits, size_t count) {
    unsigned b = plan->digit_bits;
    words_zero(r, length);
    int64_t carry = 0;
    for (size_t i = 0; i < count || i * b < length * WORD_BITS; i++) {
        carry += i < count ? (int64_t)digits[i] : 0;
        words_place_field(r, length, i * b, (uint64_t)carry & (((uint64_t)1 << b) - 1));
        carry >>= b;
    }
    return carry < 0;
}

bool ntt_multiply(const ntt_kernel *transforms, word *r, number a, number b) {
    pool memory = {0};
    ntt_plan plan;
    ntt_plan_make(&plan, transforms, max_size(a.length, b.length) * WORD_BITS, 1, &memory);
    spectrum work = spectrum_make(&plan, HALVES, &memory);
    spectrum other = spectrum_make(&plan, HALVES, &memory);
    double *digits = pool_bytes(&memory, 2 * plan.n * sizeof(double));
    bool ready = !memory.failed;
    if (ready) {
        team solo = team_solo();
        convolution job = {.halves = HALVES, .x = digits, .y = digits + plan.n, .y_spectrum = &other, .work = &work};
        digits_from_number(&plan, digits, a);
        digits_from_number(&plan, digits + plan.n, b);
        transforms->convolve(&plan, &job, &solo);
        transforms->read_digits(&plan, &job, digits, 0, 2 * plan.n, &solo);
        digits_to_words(&plan, r, a.length + b.length, digits, 2 * plan.n);
    }
    pool_free(&memory);
    return ready;
}
