/* Exact products of long numbers by a number-theoretic transform over two primes just below 2^49.
 *
 * A number is at most n signed digits in base B = 2^b, each held in a double, of magnitude at most
 * B/2 + 2^13. Digits never need a carry chain, so every step splits over threads. A product is taken
 * modulo x^n - 1 (the cyclic half) and x^n + 1 (the negacyclic half), which together give all of it.
 * One half modulo one prime is a line. n is a power of two, or three times one.
 *
 * Exactness: b is the largest with n * B^2 <= 3 * 2^95. A coefficient of a sum of two products is then
 * below 2n * (B/2 + 2^13)^2 < 0.76 * 2^96, and the primes' product, above 0.99 * 2^98, determines any
 * coefficient up to 1.9 * 2^96. butterflies.h bounds the values inside a transform. */
#pragma once

#include "base/pool.h"
#include "engine/ntt/rounding.h"
#include "number/number.h"
#include "team/team.h"

enum { PRIMES = 2, HALVES = 2, CYCLIC = 0, NEGACYCLIC = 1 };

typedef struct ntt_prime {
    double p;
    double cube_root; /* of 1 */
    double scale[2];  /* turns an inverse transform of one half, or of both, into a term of the Chinese remainder */
    double *roots[2]; /* forward and inverse: for each half, a table of `tree` roots for each of its trees */
} ntt_prime;

typedef struct ntt_plan {
    const struct ntt_kernel *kernel;
    size_t n;
    size_t tree; /* the power of two in n. A line is one tree, or three */
    unsigned digit_bits;
    ntt_prime primes[PRIMES];
    double first_prime_inverse; /* modulo the second */
} ntt_plan;

/* A number's transform: n values a line. */
typedef struct spectrum {
    double *lines[HALVES][PRIMES];
} spectrum;

/* One product in the transform's domain: work = x * y + addend. */
typedef struct convolution {
    int halves;             /* 1 for the cyclic half alone, or 2 */
    const double *x;        /* n digits */
    const double *y;        /* n digits, or NULL if y_spectrum holds their transform already */
    spectrum *y_spectrum;   /* with y, room for its transform. NULL for a square */
    const spectrum *addend; /* or NULL */
    spectrum *keep;         /* receives the product's cyclic half, or NULL */
    spectrum *work;
} convolution;

/* The team of these calls has 1, 2 or a multiple of 4 workers that share memory. */
typedef struct ntt_kernel {
    isa set;
    size_t lanes;
    /* r = x * factor mod p, of magnitude barely above p/2. count is a multiple of lanes. */
    void (*scale)(double *r, const double *x, size_t count, double factor, double p);
    /* On one thread. */
    void (*transform)(const ntt_plan *plan, spectrum *r, const double *digits, int halves);
    /* Leaves the product's coefficients in job->work. A barrier must follow. */
    void (*convolve)(const ntt_plan *plan, const convolution *job, team *workers);
    /* r[0..count) = those coefficients' digits, from digit `first` on. With one half, carries wrap round.
     * count is a multiple of lanes. A barrier must follow. */
    void (*read_digits)(const ntt_plan *plan, const convolution *job, double *r, size_t first, size_t count,
                        team *workers);
} ntt_kernel;

const ntt_kernel *ntt_kernel_select(isa ceiling);

/* The shortest plan that holds `bits` bits and `spare` more digits. False if memory runs out. */
bool ntt_plan_make(ntt_plan *plan, const ntt_kernel *transforms, size_t bits, size_t spare, pool *memory);
spectrum spectrum_make(const ntt_plan *plan, int halves, pool *memory);

/* r[0..n) = the digits of x, which leaves the top one spare. */
void digits_from_number(const ntt_plan *plan, double *r, number x);
/* r[0..length) = the value of `count` digits, mod 2^(w * length). True if that value is negative. */
bool digits_to_words(const ntt_plan *plan, word *r, size_t length, const double *digits, size_t count);

/* r[0..a.length + b.length) = a * b. False if memory runs out. */
bool ntt_multiply(const ntt_kernel *transforms, word *r, number a, number b);

/* r[0..length) = 2^exponent / d, too low by at most 4. The quotient must fit. False if memory runs out. */
bool ntt_reciprocal(const ntt_kernel *transforms, const kernel *rows, word *r, size_t length, size_t exponent,
                    number d);
