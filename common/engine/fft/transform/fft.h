/* Exact products of long numbers by a fast Fourier transform on doubles.
 *
 * A number is a polynomial in B = 2^b whose coefficients, the digits, are signed and of magnitude at most
 * D = 17B/32. A transform of length n multiplies complex polynomials modulo x^n - i. There x^n stands for i, so
 * the real and imaginary parts are the lower and upper halves of a real product modulo x^(2n) + 1.
 *
 * A plan can also work modulo x^n - c, where c is a sixth of a turn. Since c^2 = c - 1, the value low + c * high then
 * holds a real product modulo x^(2n) - x^n + 1.
 *
 * Exactness follows Percival (Math. Comp. 72, 2003). Errors are in units of u = 2^-53, relative to the exact value.
 * A complex sum errs by 1, a complex product by 2.24 and a stored root by 0.9. So a level of the transform errs by 3.14
 * for its roots, and by 1 (radix 2), 2 (radix 4) or 1.5r + 1.4 (odd radix r: see butterflies.h) for its sums. That
 * holds both in the Euclidean norm and along any one path. With S the sum over the levels, a coefficient of x * y is
 * off by less than |x| |y| (3S + 5) u, where the 5 covers the pointwise product, the division by n and all terms in
 * u^2. For factors of n digits, |x| |y| is at most n D^2. fft_format_for keeps the error below 1/2, and rounding then
 * removes it. */
#pragma once

#include "base/pool.h"
#include "engine/fft/sharing/share.h"
#include "engine/vector/rounding.h"
#include "number/number.h"

enum { MOST_LEVELS = 16, MOST_RADIX = 5, MOST_ROUNDS = 4 };

/* The room that each reduction needs above a modulus. */
enum { BARRETT_SPARE_DIGITS = 2, MCLAUGHLIN_SPARE_BITS = 2 };

/* Neighbouring nodes of one level, or columns. */
typedef struct span {
    size_t first, count;
} span;

/* Part `index` of `parts`, cut at multiples of `step`. */
static inline span share_of(size_t total, size_t step, size_t index, size_t parts) {
    size_t first = total / step * index / parts * step;
    return (span){first, total / step * (index + 1) / parts * step - first};
}

/* The fewest values that are whole nodes of that length, and whole leaves. */
static inline size_t whole_leaves(size_t length, size_t lanes) {
    while (length % (lanes * lanes)) length *= 2;
    return length;
}

/* The c of a plan's x^n - c, as the number of such steps in a whole turn. */
typedef enum { QUARTER_TURN = 4, SIXTH_TURN = 6 } twist;

typedef enum { BARRETT, MCLAUGHLIN } reduction_kind; /* see reduction.h */

/* Each has two plans for its n digits: this first one, and one of length n/2 on a quarter turn. */
static inline size_t first_length(reduction_kind kind, size_t n) { return kind == BARRETT ? n : n / 2; }
static inline twist first_twist(reduction_kind kind) { return kind == BARRETT ? QUARTER_TURN : SIXTH_TURN; }

/* How numbers are cut into digits. */
typedef struct digit_format {
    size_t n;
    unsigned bits;
    unsigned carry_rounds; /* that bring a coefficient down to a digit */
} digit_format;

/* A node is a polynomial modulo x^m - c. A level splits each of its nodes into `radix` of length `stride`. */
typedef struct fft_level {
    size_t radix, stride;
    const double *roots; /* plan.c gives their order */
} fft_level;

typedef struct fft_plan {
    const struct fft_kernel *kernel;
    size_t n;
    double scale; /* what the inverse must be multiplied by */
    size_t depth; /* the levels down to nodes of one vector. Those of the leaves follow */
    fft_level levels[MOST_LEVELS];
    double cosines[MOST_RADIX], sines[MOST_RADIX]; /* of the turns k/r, for the odd radix r */
} fft_plan;

/* What a convolution keeps of its product, low + high * x^n. */
typedef enum {
    BOTH_HALVES, /* of factors with n digits: upper = high, and folded = low - high */
    UPPER_HALF,  /* the same, without `folded` */
    WRAPPED,     /* of factors with 2n digits: folded += the product modulo x^(2n) + 1 */
    TURNED,      /* the same, but folded = x^n times that product */
    SIXTHS,      /* on a plan with a sixth of a turn: folded = the product modulo x^(2n) - x^n + 1 */
} fft_output;

static inline bool wraps(fft_output output) { return output >= WRAPPED; }

typedef struct convolution {
    const fft_plan *plan;
    fft_output output;
    const double *x; /* digits */
    bool x_is_packed;
    const double *y;         /* digits, or NULL if y_spectrum holds their transform already */
    double *y_spectrum;      /* with y, room for its transform. NULL for a square */
    const double *addend[2]; /* NULL, or two transforms whose product is added */
    double *work;            /* room for a transform */
    double *folded, *upper;  /* packed. The first halo gets low's top in `upper`, and what wraps round in `folded` */
} convolution;

typedef enum { ONLY_FORWARD, SQUARE, MULTIPLY, MULTIPLY_AND_ADD } leaf_work;

typedef struct descent {
    const fft_plan *plan;
    leaf_work work;
    double *data;
    const double *factor, *addend[2];
} descent;

static inline leaf_work work_of(const convolution *job) {
    if (job->addend[0]) return MULTIPLY_AND_ADD;
    return job->y_spectrum ? MULTIPLY : SQUARE;
}

/* The four parts of a node: part t starts at start + t * apart. */
typedef struct quarters {
    double *start;
    size_t apart;
} quarters;

typedef void convolver(const convolution *job, const fft_share *share);

typedef struct fft_kernel {
    isa set;
    size_t lanes;
    /* job->y_spectrum = the transform of job->y. Each worker makes the nodes that it multiplies in a convolution. */
    convolver *transform;
    /* Reads only the worker's own columns of the digits. Ends with a barrier. */
    convolver *convolve;
    /* Its three stages: the first `depth` levels by columns, whole nodes down and up again, and those levels back. */
    void (*forward_top)(const convolution *job, size_t depth, double *data, const double *digits, layout of_digits,
                        const fft_share *share);
    void (*descend)(const descent *task, const fft_level *level, span nodes);
    void (*inverse_top)(const convolution *job, size_t depth, const fft_share *share);
    /* A level of radix 4, for so many columns of one node, from one place into another. */
    void (*moving_pass)(bool inverse, const double *roots, quarters to, quarters from, size_t columns);
    /* The worker's columns of n digits, from packed coefficients. */
    void (*carry)(const digit_format *format, double *digits, layout of_digits, const double *coefficients,
                  const fft_share *share);
} fft_kernel;

const fft_kernel *fft_kernel_select(isa ceiling);

/* The shortest length of a plan from `least` up. */
size_t fft_length_from(const fft_kernel *transforms, size_t least);

/* Whether the bound above holds for factors with so many digits. */
bool fft_is_exact(const fft_kernel *transforms, size_t n, unsigned bits, size_t x_digits, size_t y_digits);

/* The shortest n for that reduction of a modulus of `bits` bits, with the smallest digits that will do. Both n and n/2
 * are lengths of a plan. */
digit_format fft_format_for(const fft_kernel *transforms, size_t bits, reduction_kind kind);

/* A plan's levels, with no roots yet. Returns how many it has, with those of the leaves. */
size_t fft_plan_lay_out(fft_plan *plan, const fft_kernel *transforms, size_t n);

/* From level `depth` on, it has the roots of those of that level's nodes alone, and counts them from 0. They must be
 * whole leaves. False if memory runs out. */
bool fft_plan_part(fft_plan *plan, const fft_kernel *transforms, size_t n, twist c, size_t depth, span nodes,
                   pool *memory);

static inline bool fft_plan_make(fft_plan *plan, const fft_kernel *transforms, size_t n, twist c, pool *memory) {
    return fft_plan_part(plan, transforms, n, c, 0, (span){0, 1}, memory);
}

static inline double *fft_doubles(pool *memory, size_t count) { return pool_bytes(memory, count * sizeof(double)); }

static inline double *fft_coefficients(pool *memory, size_t count) {
    double *halo = fft_doubles(memory, count + (size_t)3 * HALO);
    return halo ? halo + HALO : NULL;
}

/* r[0..columns.count) = those digits of x. It takes one more digit than its bits would fill. */
void digits_from_number(unsigned bits, double *r, span columns, number x);
/* r[0..length) = the value of `count` digits, mod 2^(w * length). True if that value is negative. */
bool digits_to_words(unsigned bits, word *r, size_t length, const double *digits, size_t count);

/* Brings digits of up to twice the bound back within it. The top one must be small. */
void digits_settle(unsigned bits, double *digits, size_t count);

/* The n digits of B^(2k+1) / m, to within 1.01, for an m that fills k = n - 2 digits. False if memory runs out. */
bool fft_reciprocal(const fft_kernel *transforms, const kernel *rows, digit_format format, double *r, number m,
                    const double *m_digits);
