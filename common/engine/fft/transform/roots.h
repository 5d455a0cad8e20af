/* Roots of unity within 0.9 * 2^-53, as the bound in fft.h needs. The system's sin and cos promise no such thing. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { KNOWN_ROOTS = 128 };

/* This is a number with twice a double's precision: the nearest double, and what that leaves over. */
typedef struct double_double {
    double rounded, rest;
} double_double;

/* These are the cosines and sines of the angles 2 pi j / KNOWN_ROOTS, for j from 0 to a whole turn. */
typedef struct unit_circle {
    double_double cosines[KNOWN_ROOTS + 1], sines[KNOWN_ROOTS + 1];
} unit_circle;

void unit_circle_make(unit_circle *circle);

/* cosines[k] + i * sines[k] = exp(2 pi i * turns[k] / order), for turns[k] < order <= 2^24. */
void roots_of_unity(const unit_circle *circle, double *cosines, double *sines, const uint32_t *turns, size_t count,
                    uint32_t order);
