#include "cli/calm/calibration.h"

#include "base/clock.h"
#include "base/median.h"
#include "base/random.h"

enum { READING_PASSES = 5, READING_ROWS = 32 };

void calibration_start(calibration_loop *self) {
    uint64_t state = 1;
    for (size_t j = 0; j < COUNT_OF(self->factor); j++) self->factor[j] = (word)seeded_random(&state);
}

/* There is one copy, at a fixed alignment, so that the loop is equally fast in every binary that links it. */
__attribute__((noinline, aligned(CACHE_SPAN))) static uint32_t pass_ns(calibration_loop *self, size_t rows) {
    uint64_t start = clock_ns();
    for (size_t i = 0; i < rows; i++) {
        word first = self->factor[i];
        word second = self->factor[i + 1];
        word carries[2] = {0};
        for (size_t j = 0; j < CALIBRATION_WORDS; j++) {
            word partial = multiply_add(self->factor[j], first, self->sum[j], &carries[0]);
            self->sum[j] = multiply_add(self->factor[j + 1], second, partial, &carries[1]);
        }
    }
    uint64_t ns = clock_ns() - start + 1; /* never 0, even on a coarse clock */
    return ns < UINT32_MAX ? (uint32_t)ns : UINT32_MAX;
}

uint32_t calibration_ns(calibration_loop *self) {
    uint64_t ns[READING_PASSES];
    for (size_t i = 0; i < READING_PASSES; i++) ns[i] = pass_ns(self, READING_ROWS);
    return (uint32_t)median_of(ns, READING_PASSES);
}
