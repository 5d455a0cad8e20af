/* The witness: a fixed loop of multiply-adds, whose time tells whether a core is at its full speed. It keeps the
 * core's arithmetic units full, so it slows down at least as much as an engine when the core is shared. */
#pragma once

#include "base/word.h"

enum { WITNESS_WORDS = 128 };

typedef struct witness {
    _Alignas(CACHE_SPAN) word sum[WITNESS_WORDS];
    word factor[WITNESS_WORDS + 1];
} witness;

void witness_start(witness *self);

/* In nanoseconds: the median of five passes, about 40 microseconds in all. One interrupt does not move it. */
uint32_t witness_reading(witness *self);
