/* Roots of unity within 0.9 * 2^-53, whatever the system's maths library would give. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { KNOWN_ROOTS = 128 };

typedef struct precise {
    double rounded, rest;
} precise;

/* cos(2 pi j / KNOWN_ROOTS), far enough round to give the sines too. */
typedef struct unit_circle {
    precise cosines[KNOWN_ROOTS * 7 / 4 + 1];
} unit_circle;

void unit_circle_make(unit_circle *circle);

/* cosines[k] + i * sines[k] = exp(2 pi i * turns[k] / order), for turns[k] < order <= 2^24. */
void roots_of_unity(const unit_circle *circle, double *cosines, double *sines, const uint32_t *turns, size_t count,
                    uint32_t order);
