/* A root is the nearest of 128 known ones, A, times exp(i * angle) = 1 + d, for an angle of at most pi/128.
 * In units of 2^-53, the error of A + A*d is 0.71 from its last sum, and under 7|d| < 0.18 from all before it. */
#include "engine/fft/transform/roots.h"

#include <string.h>

#define QUARTER ((size_t)KNOWN_ROOTS / 4)

/* cos(2 pi j / KNOWN_ROOTS), to 106 bits. */
static const precise first_quadrant[QUARTER + 1] = {{1, 0},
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

void unit_circle_make(unit_circle *circle) {
    precise *cosines = circle->cosines;
    for (size_t j = 0; j <= QUARTER; j++) {
        cosines[2 * QUARTER - j] = cosines[2 * QUARTER + j] =
            (precise){-first_quadrant[j].rounded, -first_quadrant[j].rest};
        cosines[j] = cosines[4 * QUARTER - j] = first_quadrant[j];
    }
    memcpy(cosines + KNOWN_ROOTS, cosines, (3 * QUARTER + 1) * sizeof *cosines);
}

void roots_of_unity(const unit_circle *circle, double *cosines, double *sines, const uint32_t *turns, size_t count,
                    uint32_t order) {
    const double two_pi = 0x1.921fb54442d18p+2;
    double known_per_turn = KNOWN_ROOTS / (double)order;
    double radians = two_pi / ((double)order * KNOWN_ROOTS);
    for (size_t k = 0; k < count; k++) {
        uint32_t j = (uint32_t)(turns[k] * known_per_turn + 0.5);
        double angle = (int32_t)(turns[k] * KNOWN_ROOTS - j * order) * radians;
        double square = angle * angle;
        double d_re = square * (-1.0 / 2 + square * (1.0 / 24 + square * (-1.0 / 720 + square * (1.0 / 40320))));
        double d_im = angle + angle * square * (-1.0 / 6 + square * (1.0 / 120 + square * (-1.0 / 5040)));
        precise re = circle->cosines[j];
        precise im = circle->cosines[j + 3 * QUARTER];
        cosines[k] = re.rounded + (re.rest + (re.rounded * d_re - im.rounded * d_im));
        sines[k] = im.rounded + (im.rest + (im.rounded * d_re + re.rounded * d_im));
    }
}
