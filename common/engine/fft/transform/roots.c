/* The root of unity at some angle is exp(i * angle). It is found in three steps:
 *  1. Take the nearest of 128 roots that are known to twice a double's precision, and call it A.
 *  2. The angle that is left is at most pi/128. For one so small, a few terms of Taylor's series give
 *     d = exp(i * angle) - 1.
 *  3. The root is A * (1 + d). It is worked out as A + A*d, so that only the last sum rounds a large number.
 * In units of 2^-53, that sum errs by 0.71, and all before it by under 7|d| < 0.18. */
#include "engine/fft/transform/roots.h"

enum { QUARTER = KNOWN_ROOTS / 4, HALF = KNOWN_ROOTS / 2 };

/* These are cos(2 pi j / KNOWN_ROOTS) for a quarter of a turn. The tests check them against MPFR. */
static const double_double first_quadrant[QUARTER + 1] = {{1, 0},
                                                          {0x1.ff621e3796d7ep-1, -0x1.c57bc2e24aa15p-57},
                                                          {0x1.fd88da3d12526p-1, -0x1.87df6378811c7p-55},
                                                          {0x1.fa7557f08a517p-1, -0x1.7a0a8ca13571fp-55},
                                                          {0x1.f6297cff75cb0p-1, 0x1.562172a361fd3p-56},
                                                          {0x1.f0a7efb9230d7p-1, 0x1.52c7adc6b4989p-56},
                                                          {0x1.e9f4156c62ddap-1, 0x1.760b1e2e3f81ep-55},
                                                          {0x1.e212104f686e5p-1, -0x1.014c76c126527p-55},
                                                          {0x1.d906bcf328d46p-1, 0x1.457e610231ac2p-56},
                                                          {0x1.ced7af43cc773p-1, -0x1.e7b6bb5ab58aep-58},
                                                          {0x1.c38b2f180bdb1p-1, -0x1.6e0b1757c8d07p-56},
                                                          {0x1.b728345196e3ep-1, -0x1.bc69f324e6d61p-55},
                                                          {0x1.a9b66290ea1a3p-1, 0x1.9f630e8b6dac8p-60},
                                                          {0x1.9b3e047f38741p-1, -0x1.30ee286712474p-55},
                                                          {0x1.8bc806b151741p-1, -0x1.2c5e12ed1336dp-55},
                                                          {0x1.7b5df226aafafp-1, -0x1.0f537acdf0ad7p-56},
                                                          {0x1.6a09e667f3bcdp-1, -0x1.bdd3413b26456p-55},
                                                          {0x1.57d69348ceca0p-1, -0x1.75720992bfbb2p-55},
                                                          {0x1.44cf325091dd6p-1, 0x1.8076a2cfdc6b3p-57},
                                                          {0x1.30ff7fce17035p-1, -0x1.efcc626f74a6fp-57},
                                                          {0x1.1c73b39ae68c8p-1, 0x1.b25dd267f6600p-55},
                                                          {0x1.073879922ffeep-1, -0x1.a5a014347406cp-55},
                                                          {0x1.e2b5d3806f63bp-2, 0x1.e0d891d3c6841p-58},
                                                          {0x1.b5d1009e15cc0p-2, 0x1.5b362cb974183p-57},
                                                          {0x1.87de2a6aea963p-2, -0x1.72cedd3d5a610p-57},
                                                          {0x1.58f9a75ab1fddp-2, -0x1.efdc0d58cf620p-62},
                                                          {0x1.294062ed59f06p-2, -0x1.5d28da2c4612dp-56},
                                                          {0x1.f19f97b215f1bp-3, -0x1.42deef11da2c4p-57},
                                                          {0x1.8f8b83c69a60bp-3, -0x1.26d19b9ff8d82p-57},
                                                          {0x1.2c8106e8e613ap-3, 0x1.13000a89a11e0p-58},
                                                          {0x1.917a6bc29b42cp-4, -0x1.e2718d26ed688p-60},
                                                          {0x1.91f65f10dd814p-5, -0x1.912bd0d569a90p-61},
                                                          {0, 0}};

/* The other three quarters follow by symmetry: cos(2 pi - x) = cos(x), and cos(pi - x) = -cos(x). */
static double_double known_cosine(int j) {
    if (j > HALF) j = KNOWN_ROOTS - j;
    if (j <= QUARTER) return first_quadrant[j];
    double_double mirrored = first_quadrant[HALF - j];
    return (double_double){-mirrored.rounded, -mirrored.rest};
}

void unit_circle_make(unit_circle *circle) {
    for (int j = 0; j <= KNOWN_ROOTS; j++) {
        circle->cosines[j] = known_cosine(j);
        circle->sines[j] = known_cosine(j >= QUARTER ? j - QUARTER : QUARTER - j); /* sin(x) = cos(x - pi/2) */
    }
}

static double cosine_less_one(double x) {
    double square = x * x;
    return square * (-1.0 / 2 + square * (1.0 / 24 + square * (-1.0 / 720 + square * (1.0 / 40320))));
}

static double sine(double x) {
    double square = x * x;
    return x + x * square * (-1.0 / 6 + square * (1.0 / 120 + square * (-1.0 / 5040)));
}

void roots_of_unity(const unit_circle *circle, double *cosines, double *sines, const uint32_t *turns, size_t count,
                    uint32_t order) {
    const double two_pi = 0x1.921fb54442d18p+2;
    double known_per_turn = KNOWN_ROOTS / (double)order;
    double radians_per_step = two_pi / ((double)order * KNOWN_ROOTS);
    for (size_t k = 0; k < count; k++) {
        uint32_t nearest = (uint32_t)(turns[k] * known_per_turn + 0.5);
        double_double a_real = circle->cosines[nearest];
        double_double a_imaginary = circle->sines[nearest];

        /* A whole turn has order * KNOWN_ROOTS steps, so both angles are whole steps, and their difference is exact. */
        int32_t steps_left = (int32_t)(turns[k] * KNOWN_ROOTS - nearest * order);
        double d_real = cosine_less_one(steps_left * radians_per_step);
        double d_imaginary = sine(steps_left * radians_per_step);

        double product_real = a_real.rounded * d_real - a_imaginary.rounded * d_imaginary;
        double product_imaginary = a_imaginary.rounded * d_real + a_real.rounded * d_imaginary;
        cosines[k] = a_real.rounded + (a_real.rest + product_real);
        sines[k] = a_imaginary.rounded + (a_imaginary.rest + product_imaginary);
    }
}
