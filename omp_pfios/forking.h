/* The engines that open a parallel region for every product, as the dissertation's programs did. */
#pragma once

#include <omp.h>

#include "engine/engine.h"
#include "team/jitter.h"

extern const engine *const openmp_engines[];

static inline profile *account_of(const context *ctx, int thread) {
    return ctx->how.team->account ? &ctx->how.team->account[thread] : NULL;
}

/* These engines have no transport to pause in. Only the checked build pays for this. */
static inline void maybe_jitter(const context *ctx) {
#ifndef NDEBUG
    static _Thread_local uint64_t state;
    if (!state) state = ctx->how.team->jitter * (uint64_t)(omp_get_thread_num() + 1);
    if (state) jitter_pause(&state);
#endif
    (void)ctx;
}

/* Just before a region. The other threads sleep in OpenMP then, so their accounts are the leader's to touch. */
static inline void charge_fork(const context *ctx) {
    if (!ctx->how.team->account) return;
    for (int thread = 0; thread < ctx->how.threads; thread++) profile_switch(account_of(ctx, thread), COMMUNICATING);
}

/* OpenMP's own barrier, since its cost is what these engines are here to show. */
static inline void charged_barrier(profile *account, activity charged) {
    activity before = profile_switch(account, charged);
#pragma omp barrier
    profile_switch(account, before);
}
