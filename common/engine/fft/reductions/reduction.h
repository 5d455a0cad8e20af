/* Modular products on the transform, for the auto engine and the ntt engine. An element is n signed digits.
 *
 * There are two ways to reduce. Barrett's (barrett.c) is quick to set up. McLaughlin's (mclaughlin.c) saves three
 * tenths of a squaring's transforms, but its set-up takes a long gcd. Each multiplies by two constants, whose
 * transforms are made once: the first on the first plan, and the modulus on the plan of half the length. */
#pragma once

#include "engine/engine.h"
#include "engine/fft/transform/fft.h"

/* What an engine that uses this declares. */
extern const mb_engine reduction_declarations;

typedef struct signed_number {
    number size;
    bool is_negative;
    const double *digits; /* all n of the size, if they are at hand */
} signed_number;

typedef struct reduction {
    context base;
    const fft_kernel *transforms;
    reduction_kind kind;
    digit_format format;
    size_t shift; /* products are taken modulo M = N * 2^shift */
    number m;
    const double *m_digits; /* during the set-up, if they are at hand */
    number r;               /* McLaughlin's R */
    word *scratch;          /* for conversions */

    /* The engine sets these four. 2 * half->n is how many columns the arrays hold. */
    const fft_plan *first, *half;
    convolver *convolve, *transform;

    double *first_constant, *modulus; /* transformed */
    double *factors[2];               /* transformed on the plan of half the length, for McLaughlin's last step */
    double *work, *other, *folded, *upper;
    double *between; /* what one step hands to the next */
    double *extra;   /* the engine's own */
} reduction;

/* These lengths count doubles. */
typedef struct array_lengths {
    size_t first_spectrum, half_spectrum, packed, extra;
} array_lengths;

/* All workers call these three in turn. The first two are false if memory runs out.
 *
 * The first chooses the kind and the format, for a modulus of at least that many bits, and finds the first constant in
 * `passing`. It gives every worker the same verdict. */
bool reduction_choose(reduction *self, isa ceiling, size_t least_bits, signed_number *constant, pool *passing);
bool reduction_make_arrays(reduction *self, array_lengths of, team *sharers /* may be NULL */);

/* The engine's own way to give a worker its digits of a number. */
typedef void digit_dealer(const reduction *self, double *r, number x);
void reduction_transform_constants(const reduction *self, const fft_share *share, digit_dealer *deal,
                                   signed_number constant);

/* One worker's part. */
void reduction_product(const reduction *self, const fft_share *share, double *r, const double *a, const double *b);

/* The number whose digits are the element of x. All workers call this. */
number reduction_enter(const reduction *self, number x);

/* To leave, multiply by the digits of this number, which the array of the second function can hold meanwhile. The third
 * makes a residue of all n digits of that product. */
number reduction_leaving_factor(const reduction *self);
double *reduction_spare_array(const reduction *self);
void reduction_leave(const reduction *self, word *r, const double *digits);

/* ---- Between reduction.c and the two kinds ---- */

/* Each sets the format, M and the scratch. The second of a pair is the leader's work alone. */
bool barrett_scale(reduction *self, size_t bits);
const double *barrett_constant(reduction *self, pool *memory); /* all n digits, or NULL */
void barrett_product(const reduction *self, const fft_share *share, double *r, const double *a, const double *b);
/* r = an element's residue modulo N. M is only a little longer than N, so the division is short. */
void barrett_divide(const reduction *self, word *r, const double *digits);

bool mclaughlin_scale(reduction *self, size_t bits);
typedef enum { FOUND_POSITIVE, FOUND_NEGATIVE, SHARES_A_FACTOR, LACKS_MEMORY } constant_search;
constant_search mclaughlin_constant(const reduction *self, word *inverse);
void mclaughlin_product(const reduction *self, const fft_share *share, double *r, const double *a, const double *b);

/* r = the digits of a convolution's coefficients. */
static inline void reduction_carry(const reduction *self, const fft_share *share, double *r, layout of_r,
                                   const double *from) {
    digit_format format = self->format;
    format.n = 2 * self->half->n;
    profile_switch(share->workers->account, MERGING);
    self->transforms->carry(&format, r, of_r, from, share);
    profile_switch(share->workers->account, COMPUTING);
}

static inline size_t reduction_words(const reduction *self) {
    return self->format.n * self->format.bits / WORD_BITS + 1;
}
