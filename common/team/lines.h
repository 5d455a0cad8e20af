/* A message in shared memory whose every cache line carries its own flag. A flag that stood apart would cost the reader
 * two misses in a row: one for the flag, and then one for the data. These lines all cross at once. */
#pragma once

#include <stdatomic.h>

#include "number/words.h"

enum { WORDS_A_LINE = 56 / sizeof(word) };

typedef struct line {
    _Alignas(64) word words[WORDS_A_LINE];
    _Atomic uint64_t serial; /* of the message that the words belong to */
} line;

static inline size_t lines_for(size_t length) { return ceil_div(length, WORDS_A_LINE); }

/* One line's words, or the last few. A copy of constant length needs no call. */
static inline void line_copy(word *r, const word *a, size_t left) {
    if (left >= WORDS_A_LINE)
        memcpy(r, a, WORDS_A_LINE * sizeof *r);
    else
        while (left--) r[left] = a[left];
}

/* `serial` differs from that of the lines' last message, which every reader has finished with. */
static inline void lines_write(line *to, uint64_t serial, const word *data, size_t length) {
    for (size_t j = 0; j < length; j += WORDS_A_LINE, to++) {
        line_copy(to->words, data + j, length - j);
        atomic_store_explicit(&to->serial, serial, memory_order_release);
    }
}

/* Copies what has arrived of a message, past the `done` words that are there already. Returns the new count. */
static inline size_t lines_read(word *data, size_t length, size_t done, const line *from, uint64_t serial) {
    enum { AT_ONCE = 24 };
    from += done / WORDS_A_LINE;
    for (size_t i = 0; i < min_size(lines_for(length - done), AT_ONCE); i++) __builtin_prefetch(from + i);
    for (; done < length && atomic_load_explicit(&from->serial, memory_order_acquire) == serial; done += WORDS_A_LINE)
        line_copy(data + done, from++->words, length - done);
    return done;
}
