#include "cli/calm/witness.h"

#include "base/clock.h"
#include "base/random.h"

enum { READING_PASSES = 5, READING_ROWS = 32 };

void witness_start(witness *self) {
    uint64_t state = 1;
    for (size_t j = 0; j < COUNT_OF(self->factor); j++) self->factor[j] = (word)seeded_random(&state);
}

/* One copy at a fixed alignment, so that the loop is equally fast in every binary that links it. */
__attribute__((noinline, aligned(CACHE_SPAN))) static uint32_t pass_ns(witness *self, size_t rows) {
    uint64_t start = clock_ns();
    for (size_t i = 0; i < rows; i++) {
        word first = self->factor[i];
        word second = self->factor[i + 1];
        word carries[2] = {0};
        for (size_t j = 0; j < WITNESS_WORDS; j++) {
            word partial = multiply_add(self->factor[j], first, self->sum[j], &carries[0]);
            self->sum[j] = multiply_add(self->factor[j + 1], second, partial, &carries[1]);
        }
    }
    uint64_t ns = clock_ns() - start + 1; /* never 0, even on a coarse clock */
    return ns < UINT32_MAX ? (uint32_t)ns : UINT32_MAX;
}

uint32_t witness_reading(witness *self) {
    uint32_t sorted[READING_PASSES] = {0};
    for (size_t i = 0; i < READING_PASSES; i++) {
        uint32_t ns = pass_ns(self, READING_ROWS);
        size_t place = i;
        for (; place && sorted[place - 1] > ns; place--) sorted[place] = sorted[place - 1];
        sorted[place] = ns;
    }
    return sorted[READING_PASSES / 2];
}
