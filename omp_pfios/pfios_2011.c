/* pFIOS as the dissertation ran it (Khalifa, List 25). common/engine/montgomery/pfios.c explains the scheme.
 *
 *   open a parallel region, and repeat p times:               multiply_2011
 *       for each of the next c rows:                          run_rows
 *           thread 0: publish its lowest word. The others wait for it
 *           work out m, add my chunk of the row, and set its carry aside
 *       barrier
 *       thread 0 alone: add up all sums and carries           merge
 *       barrier
 *
 * To run it: build/bin/omp_pfios bench --alg pfios-2011 --threads 2 --kernel portable --bits 26880 */
#include <assert.h>
#include <stdatomic.h>

#include "engine/montgomery/modulus.h"
#include "forking.h"
#include "team/waiter.h"

typedef struct {
    modulus mod; /* thread t's accumulator is the 2c words at mod.t + 2ct */
    size_t c;
    dword *carries;  /* c for each thread, one per row of the phase */
    word *low_words; /* of the accumulator, at the start of each row */
    word *merged;    /* s + 1 words */
    _Atomic size_t *rows_published;
} pfios_2011;

static bool prepare_2011(context *ctx) {
    pfios_2011 *self = (pfios_2011 *)ctx;
    size_t p = (size_t)ctx->how.threads;
    self->c = ceil_div(ctx->n.length, p);
    size_t s = p * self->c;
    ctx->report.workers_used = ctx->how.threads;
    self->carries = pool_bytes(&ctx->memory, s * sizeof(dword));
    self->low_words = pool_words(&ctx->memory, s);
    self->merged = pool_words(&ctx->memory, s + 1);
    self->rows_published = pool_bytes(&ctx->memory, sizeof *self->rows_published);
    return modulus_prepare(ctx, s);
}

/* Adds each thread's high half, its carries and the next thread's low half, and deals the sum out again.
 * The word above the sum waits in `merged` for the next merge. */
static void merge(const pfios_2011 *self) {
    size_t c = self->c;
    size_t s = self->mod.s;
    dword pending = 0;
    for (size_t start = 0; start < s; start += c) {
        word *partial = self->mod.t + 2 * start;
        bool is_last = start + c == s;
        if (is_last) pending += self->merged[s];
        for (size_t j = 0; j < c; j++) {
            pending += self->carries[start + j] + partial[c + j] + (is_last ? 0 : partial[2 * c + j]);
            partial[j] = self->merged[start + j] = (word)pending;
            partial[c + j] = 0;
            pending >>= WORD_BITS;
        }
    }
    self->merged[s] = (word)pending;
}

static void run_rows(const pfios_2011 *self, const element *a, const element *b) {
    const modulus *mod = &self->mod;
    assert(omp_get_num_threads() == mod->base.how.threads);
    bool leads = omp_get_thread_num() == 0;
    profile *account = account_of(&mod->base, omp_get_thread_num());
    size_t c = self->c;
    size_t start = (size_t)omp_get_thread_num() * c;
    word *t = mod->t + 2 * start;

    for (size_t first = 0; first < mod->s; first += c) {
        profile_switch(account, COMPUTING);
        for (size_t row = 0, i = first; row < c; row++, i++) {
            maybe_jitter(&mod->base);
            if (leads) {
                self->low_words[i] = t[row];
                atomic_store_explicit(self->rows_published, i + 1, memory_order_release);
            } else {
                waiter wait = waiter_for(account, WAITING);
                while (atomic_load_explicit(self->rows_published, memory_order_acquire) <= i) waiter_pause(&wait);
                waiter_done(&wait);
            }
            word m = modulus_m(mod, self->low_words[i], a[0], b[i]);
            self->carries[start + row] = mod->base.rows->addmul_2(t + row, a + start, b[i], mod->n + start, m, c);
        }
        charged_barrier(account, IMBALANCE);
        if (leads) {
            profile_switch(account, MERGING);
            merge(self);
        }
        charged_barrier(account, WAITING);
    }
    profile_switch(account, IMBALANCE);
}

static void multiply_2011(context *ctx, element *r, const element *a, const element *b) {
    const pfios_2011 *self = (pfios_2011 *)ctx;
    words_zero(self->mod.t, 2 * self->mod.s);
    self->merged[self->mod.s] = 0;
    atomic_store_explicit(self->rows_published, 0, memory_order_relaxed);
    charge_fork(ctx);
#pragma omp parallel num_threads(ctx->how.threads)
    run_rows(self, a, b);
    profile_switch(account_of(ctx, 0), COMPUTING);
    modulus_final_subtraction(&self->mod, r, self->merged);
}

const engine pfios_2011_engine = {.name = "pfios-2011",
                                  .summary = "the dissertation's final pFIOS: a region a product, and a serial merge",
                                  .style = FORKING,
                                  MONTGOMERY_ENGINE(pfios_2011, prepare_2011, multiply_2011)};
