/* The inside of a mont_context, which the calls on plain numbers and those on values share. */
#pragma once

#include "engine/engine.h"
#include "mont.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "64-bit words are read as bytes");
enum { WORDS_IN_ONE = 64 / WORD_BITS };

struct mont_context {
    pool memory;
    recipe how;
    team solo;
    size_t length; /* of the caller's numbers, in our words */
    number n;
    word *x, *y, *result; /* room for one call's numbers */

    /* An SPMD engine has neither context. Its workers each open their own, for each call. */
    context *kept;       /* for lone products and short powers */
    element *work[2];    /* of the kept context */
    context *for_values; /* opened with the first value */
};

static inline number copy_in(word *room, const uint64_t *x, size_t length) {
    if (length) memcpy(room, x, length * sizeof(word));
    return number_of(room, length);
}

/* Gives the caller self->result, if the work was done. */
static inline mont_status hand_out(const mont_context *self, uint64_t *r, bool is_done) {
    if (!is_done) return MONT_NO_MEMORY;
    memcpy(r, self->result, self->length * sizeof(word));
    return MONT_OK;
}

/* Writes a residue to r. False if memory runs out. */
typedef bool team_job(context *ctx, word *r, void *argument);

/* Runs the job on each of the engine's workers, in a context that expects so many products. The leader's r is
 * self->result. */
bool run_in_new_contexts(mont_context *self, size_t products, team_job *job, void *argument);
