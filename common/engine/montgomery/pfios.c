/* pFIOS: parallel finely integrated operand scanning (Khalifa). It computes a*b / R mod n on p workers.
 *
 * FIOS makes s rows, and row i adds a*b[i] + m*n to an accumulator. Here worker t owns chunk t, of c = s/p words, of a,
 * n and the accumulator. So every worker does a part of every row:
 *
 *   repeat p times:                                           pfios_multiply
 *       for each of the next c words b[i]:                    run_phase
 *           worker 0: choose the m that turns the accumulator's lowest word to zero, and send it to all
 *           add (my chunk of a)*b[i] + (my chunk of n)*m, one word higher than the last row
 *       hand the low half of my sum to the worker below,      shift_down
 *           and add the one from above to my high half
 *   gather the chunks, resolve the carries between them,      join_chunks
 *       and subtract n if need be
 *
 * No carry leaves a chunk until the last step. The dissertation merged the sums on one thread, and sent each m alone.
 * That program is omp_pfios/pfios_2011.c:
 *   build/bin/omp_pfios bench --alg pfios-2011 --threads 2 --kernel portable --bits 26880 */
#include <assert.h>

#include "engine/montgomery/modulus.h"

typedef struct {
    modulus mod;
    size_t c;          /* words in a chunk */
    size_t batch;      /* words of m in a message */
    word *accumulator; /* 2c + 1 words; between phases, c words and an excess below 4 */
    word *incoming;    /* c words: a batch of m, or a neighbour's low half */
    word *gathered;    /* every worker's c + 1 words */
} pfios;

/* A product pays for s/batch messages, and p times for the batch of 2c-product rows by which the others
 * trail worker 0. The sum is least at batch = sqrt(message cost / 2), whatever the size. */
static size_t tuned_batch(const team *workers) {
    if (workers->size == 1) return SIZE_MAX;
    size_t batch = 1;
    while (2 * batch * batch < workers->transport->message_cost) batch++;
    return batch;
}

static bool pfios_prepare(context *ctx) {
    pfios *self = (pfios *)ctx;
    size_t p = (size_t)ctx->how.team->size;
    size_t c = ceil_div(ctx->n.length, p);
    self->c = c;
    self->batch = min_size(c, ctx->how.batch ? ctx->how.batch : tuned_batch(ctx->how.team));
    ctx->report.batch = self->batch;
    self->accumulator = pool_words(&ctx->memory, 2 * c + 1);
    self->incoming = pool_words(&ctx->memory, c);
    self->gathered = pool_words(&ctx->memory, p * (c + 1));
    return team_reserve(ctx->how.team, (traffic){.channel = p * c, .gather = c + 1}) && modulus_prepare(ctx, p * c);
}

static void run_phase(const pfios *self, const word *a, const word *b) {
    const modulus *mod = &self->mod;
    team *workers = mod->base.how.team;
    bool makes_m = team_leads(workers);
    size_t c = self->c;
    const word *n = mod->n + (size_t)workers->rank * c;
    word *m = self->incoming;

    for (size_t first = 0; first < c; first += self->batch) {
        size_t count = min_size(self->batch, c - first);
        if (!makes_m) team_receive(workers, FROM_LEADER, m, count);
        for (size_t i = 0; i < count; i++) {
            word *t = self->accumulator + first + i;
            if (makes_m) {
                m[i] = modulus_m(mod, t[0], a[0], b[first + i]);
                if (i + 1 == count && workers->size > 1) team_send(workers, FROM_LEADER, m, count);
            }
            fused_row(mod->base.rows, t, a, b[first + i], n, m[i], c);
        }
    }
}

/* Divides the whole accumulator by 2^(wc): each worker's low half belongs to the worker below. */
static void shift_down(const pfios *self) {
    team *workers = self->mod.base.how.team;
    size_t c = self->c;
    word *t = self->accumulator;
    if (!team_leads(workers)) team_send(workers, TO_PREVIOUS, t, c);
    if (workers->rank + 1 == workers->size) {
        words_copy(t, t + c, c + 1);
    } else {
        team_receive(workers, TO_PREVIOUS, self->incoming, c);
        word carry = words_add(t, t + c, self->incoming, c);
        t[c] = t[2 * c] + carry;
    }
    assert(t[c] < 4);
}

/* Every worker ends with the whole result, which the next product needs. */
static void join_chunks(const pfios *self, element *r) {
    const modulus *mod = &self->mod;
    team *workers = mod->base.how.team;
    size_t c = self->c;
    team_gather(workers, self->gathered, self->accumulator, c + 1);
    word excess = 0;
    for (size_t owner = 0; owner < (size_t)workers->size; owner++) {
        const word *chunk = self->gathered + owner * (c + 1);
        words_copy(mod->t + owner * c, chunk, c);
        excess = chunk[c] + (word)words_add_carry(mod->t + owner * c, c, excess);
    }
    mod->t[mod->s] = excess;
    modulus_final_subtraction(mod, r, mod->t);
}

static void pfios_multiply(context *ctx, element *r, const element *a, const element *b) {
    const pfios *self = (pfios *)ctx;
    team *workers = ctx->how.team;
    size_t c = self->c;
    words_zero(self->accumulator, c + 1);
    for (size_t phase = 0; phase < (size_t)workers->size; phase++) {
        profile_switch(workers->account, COMPUTING);
        run_phase(self, a + (size_t)workers->rank * c, b + phase * c);
        profile_switch(workers->account, MERGING);
        shift_down(self);
    }
    join_chunks(self, r);
    profile_switch(workers->account, COMPUTING);
}

const engine pfios_engine = {.name = "pfios",
                             .summary = "parallel FIOS: each worker owns a chunk of every row",
                             .style = SPMD,
                             MONTGOMERY_ENGINE(pfios, pfios_prepare, pfios_multiply)};
