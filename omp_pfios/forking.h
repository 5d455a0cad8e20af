/* The engines that open a parallel region for every product, as the dissertation's programs did. */
#pragma once

#include <omp.h>

#include "engine/engine.h"

extern const engine *const openmp_engines[];

static inline profile *account_of(const context *ctx, int thread) {
    return ctx->how.accounts ? &ctx->how.accounts[thread] : NULL;
}

/* Just before a region. The other threads sleep in OpenMP then, so their accounts are the leader's to touch. */
static inline void charge_fork(const context *ctx) {
    for (int thread = 0; ctx->how.accounts && thread < ctx->how.threads; thread++)
        profile_switch(account_of(ctx, thread), COMMUNICATING);
}

/* OpenMP's own barrier, since its cost is what these engines are here to show. */
static inline void charged_barrier(profile *account, activity charged) {
    activity before = profile_switch(account, charged);
#pragma omp barrier
    profile_switch(account, before);
}
