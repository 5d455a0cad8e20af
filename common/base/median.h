/* The median of a few times. */
#pragma once

#include <stdint.h>
#include <stdlib.h>

static inline int by_value(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* Sorts them. */
static inline uint64_t median_of(uint64_t *values, size_t count) {
    qsort(values, count, sizeof *values, by_value);
    return values[count / 2];
}
