/* From coefficients to digits, with no carry chain. In each round every column keeps its remainder nearest zero, and
 * passes the rest up one place. So a digit depends on its own coefficient and on `rounds` before it, and no more. */
#pragma once

#include "engine/fft/transform/convolve.h"

/* Each round works on the vector before that of the round before it, so that none waits for another. */
typedef struct {
    lanes base, fraction;
    lanes results[MOST_ROUNDS], carries[MOST_ROUNDS];
} conveyor;

/* Takes in a vector of coefficients, and gives the digits of the one that came in rounds - 1 calls ago. */
INLINE lanes advance(conveyor *belt, size_t rounds, lanes incoming) {
    UNROLLED for (size_t i = 1; i <= rounds; i++) {
        size_t round = rounds - i;
        lanes x = round ? belt->results[round - 1] : incoming;
        lanes carries = round_product(x, belt->fraction);
        belt->results[round] = fused_take(carries, belt->base, x) + shift_up(carries, belt->carries[round]);
        belt->carries[round] = carries;
    }
    return belt->results[rounds - 1];
}

INLINE void carry_columns(size_t rounds, double base, double *digits, const double *coefficients, size_t count) {
    conveyor belt = {.base = broadcast(base), .fraction = broadcast(1 / base)};
    const double *ahead = coefficients + (rounds - 1) * LANES;
    for (const double *at = coefficients - round_up(rounds, LANES); at < ahead; at += LANES)
        advance(&belt, rounds, load(at));
    for (size_t j = 0; j < count; j += LANES) store(digits + j, advance(&belt, rounds, load(ahead + j)));
}

static void carry(const digit_format *format, double *digits, layout of_digits, const double *coefficients,
                  const fft_share *share) {
    double base = (double)((uint32_t)1 << format->bits);
    size_t count = min_size(share->count, format->n);
    size_t runs = count == format->n ? 1 : format->n / share->period;
    if (runs > 1) /* another core wrote the halos, and these requests overlap */
        for (size_t i = 0; i < runs; i++)
            __builtin_prefetch(coefficients + share->packed.start + i * share->packed.pitch - LANES);
    for (size_t i = 0; i < runs; i++) {
        double *to = digits + of_digits.start + i * of_digits.pitch;
        const double *from = coefficients + share->packed.start + i * share->packed.pitch;
        switch (format->carry_rounds) {
        case 2: carry_columns(2, base, to, from, count); break;
        case 3: carry_columns(3, base, to, from, count); break;
        default: carry_columns(MOST_ROUNDS, base, to, from, count);
        }
    }
}

#define FFT_KERNEL(instructions)                                                                                       \
    { (instructions), LANES, transform, convolve, forward_top, descend, inverse_top, moving_pass, carry }
