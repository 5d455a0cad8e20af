/* Naive pFIOS (Khalifa, List 22): the threads split the inner loop of each row over one shared accumulator.
 *
 *   open a parallel region, and for each row:                 run_rows
 *       work out m from the accumulator's lowest word
 *       barrier
 *       add my chunk of a*b[i] + m*n
 *       barrier
 *       in a critical section, add my carry to the words above
 *
 * To run it: build/bin/omp_pfios bench --alg pfios-naive --threads 2 --kernel portable --bits 26880 */
#include <assert.h>

#include "engine/montgomery/modulus.h"
#include "forking.h"

static bool naive_prepare(context *ctx) {
    size_t p = (size_t)ctx->how.threads;
    ctx->report.workers_used = ctx->how.threads;
    /* With one word per thread, thread 0's carry would land on the word that the next row's m is read from. */
    return modulus_prepare(ctx, p * max_size(2, ceil_div(ctx->n.length, p)));
}

static void run_rows(const modulus *mod, const element *a, const element *b) {
    assert(omp_get_num_threads() == mod->base.how.threads);
    profile *account = account_of(&mod->base, omp_get_thread_num());
    size_t s = mod->s;
    size_t c = s / (size_t)omp_get_num_threads();
    size_t start = (size_t)omp_get_thread_num() * c;
    word *t = mod->t;
    for (size_t i = 0; i < s; i++) {
        profile_switch(account, COMPUTING);
        maybe_jitter(&mod->base);
        word m = modulus_m(mod, t[i], a[0], b[i]);
        charged_barrier(account, WAITING); /* every thread has read t[i], and added its last carry */
        dword carry = mod->base.rows->addmul_2(t + i + start, a + start, b[i], mod->n + start, m, c);
        charged_barrier(account, WAITING);
        profile_switch(account, MERGING);
        maybe_jitter(&mod->base);
        size_t above = i + start + c;
#pragma omp critical(pfios_naive_carry)
        words_add_carry(t + above, 2 * s + 1 - above, carry);
    }
    profile_switch(account, IMBALANCE);
}

static void naive_multiply(context *ctx, element *r, const element *a, const element *b) {
    const modulus *mod = modulus_of(ctx);
    words_zero(mod->t, 2 * mod->s + 1);
    charge_fork(ctx);
#pragma omp parallel num_threads(ctx->how.threads)
    run_rows(mod, a, b);
    profile_switch(account_of(ctx, 0), COMPUTING);
    modulus_final_subtraction(mod, r, mod->t + mod->s);
}

const engine pfios_naive_engine = {.name = "pfios-naive",
                                   .summary = "the dissertation's first pFIOS: barriers and a lock in every row",
                                   .style = FORKING,
                                   MONTGOMERY_ENGINE(modulus, naive_prepare, naive_multiply)};
