/* From residues to digits, with no carry chain.
 *
 * Garner's formula gives a coefficient as r + p * v. That is cut into low + middle * B + high * B^2, and
 * each column then adds its three pieces, keeps the remainder nearest zero and passes on a carry below
 * 2^13. So a digit depends on its own coefficient and on the three before it, and on nothing else. */
#pragma once

#include "engine/ntt/convolve.h"

enum { CHUNK = 256, PIECES_LENGTH = CHUNK + 3 * LANES };

typedef struct {
    double low[PIECES_LENGTH], middle[PIECES_LENGTH], high[PIECES_LENGTH];
} pieces;

/* Of the coefficients from `at` on. The upper n of a whole product are the difference of its halves. */
INLINE lanes residue(const convolution *job, int prime, size_t at, bool upper) {
    lanes cyclic = load(job->work->lines[CYCLIC][prime] + at);
    if (job->halves == 1) return cyclic;
    return fused_add(load(job->work->lines[NEGACYCLIC][prime] + at), broadcast(upper ? -1 : 1), cyclic);
}

/* Fills `count` entries of `out` from entry `to` on. The coefficients lie within one half of the product. */
static void cut_run(const ntt_plan *plan, const convolution *job, size_t at, bool upper, pieces *restrict out,
                    size_t to, size_t count) {
    const ntt_prime *primes = plan->primes;
    prime_field first = field_of(primes[0].p);
    prime_field second = field_of(primes[1].p);
    lanes first_scale = broadcast(primes[0].scale[job->halves - 1]);
    lanes second_scale = broadcast(primes[1].scale[job->halves - 1]);
    lanes crossing = broadcast(plan->first_prime_inverse);
    for (size_t j = 0; j < count; j += LANES) { /* two short loops overlap better than one long chain */
        lanes r = multiply_mod(residue(job, 0, at + j, upper), first_scale, first);
        lanes v = multiply_mod(residue(job, 1, at + j, upper), second_scale, second);
        store(out->low + to + j, r);
        store(out->middle + to + j, v - multiply_mod(r, crossing, second));
    }
    double base = (double)((uint64_t)1 << plan->digit_bits);
    for (size_t j = to; j < to + count; j += LANES) {
        lanes v = reduce(load(out->middle + j), second);
        lanes rest = v * first.p;
        lanes low = product_error(v, first.p, rest) + load(out->low + j);
        lanes high = round_product(rest, broadcast(1 / (base * base)));
        rest = fused_take(high, broadcast(base * base), rest);
        lanes middle = round_product(rest, broadcast(1 / base));
        store(out->low + j, fused_take(middle, broadcast(base), rest) + low);
        store(out->middle + j, middle);
        store(out->high + j, high);
    }
}

/* Entry i is for coefficient start - n + i: the offset keeps `start` positive at the bottom. */
static void cut_coefficients(const ntt_plan *plan, const convolution *job, size_t start, size_t count, pieces *out) {
    size_t n = plan->n;
    for (size_t done = 0, run = 0; done < count; done += run) {
        size_t at = start + done;
        size_t part = (size_t)(at >= n) + (at >= 2 * n) + (at >= 3 * n);
        at -= part * n;
        run = min_size(count - done, n - at);
        if (job->halves == 1 || part == 1 || part == 2) {
            cut_run(plan, job, at, part == 2, out, done, run);
            continue;
        }
        for (size_t j = done; j < done + run; j++) out->low[j] = out->middle[j] = out->high[j] = 0;
    }
}

INLINE lanes column(const pieces *cut, size_t j) {
    return load(cut->low + j) + load(cut->middle + j - 1) + load(cut->high + j - 2);
}

static void read_digits(const ntt_plan *plan, const convolution *job, double *r, size_t first, size_t count,
                        team *workers) {
    span own =
        workers->size == 1 ? (span){0, count} : share_of(count, LANES, (size_t)workers->rank, (size_t)workers->size);
    lanes base = broadcast((double)((uint64_t)1 << plan->digit_bits));
    lanes fraction = broadcast(1) / base;
    _Alignas(64) pieces cut;
    for (size_t done = own.first; done < own.first + own.count; done += CHUNK) {
        size_t length = min_size(CHUNK, own.first + own.count - done);
        size_t position = plan->n + first + done;
        size_t lead = 3 + (position - 3) % LANES; /* entries before the first digit's */
        cut_coefficients(plan, job, position - lead, round_up(lead + length, LANES), &cut);
        for (size_t j = 0; j < length; j += LANES) {
            lanes sum = column(&cut, lead + j);
            lanes carry_in = round_product(column(&cut, lead + j - 1), fraction);
            store(r + done + j, fused_take(round_product(sum, fraction), base, sum) + carry_in);
        }
    }
}

#define NTT_KERNEL(instructions)                                                                                       \
    { (instructions), LANES, scale, transform, convolve, read_digits }
