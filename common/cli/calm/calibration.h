/* The calibration loop: a fixed loop of multiply-adds, whose time tells whether a core is at its full speed. It keeps
 * the core's arithmetic units full, so it slows down at least as much as an engine when the core is shared. */
#pragma once

#include "base/word.h"

enum { CALIBRATION_WORDS = 128 };

typedef struct calibration_loop {
    _Alignas(CACHE_SPAN) word sum[CALIBRATION_WORDS];
    word factor[CALIBRATION_WORDS + 1];
} calibration_loop;

void calibration_start(calibration_loop *self);

/* Returns the median of five passes, about 40 microseconds in all. One interrupt does not move it. */
uint32_t calibration_ns(calibration_loop *self);
