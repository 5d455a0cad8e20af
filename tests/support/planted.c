/* An engine whose losses are known. At 37 words it spins for 2 ms in all, which two workers share. */
#include <montbench_engine.h>
#include <string.h>
#include <time.h>

typedef struct {
    mb_context *ctx;
    mb_row *row;
    size_t s;
    mb_word *product;
    double ns;
} state;

static double now(void) {
    struct timespec at;
    clock_gettime(CLOCK_MONOTONIC, &at);
    return 1e9 * (double)at.tv_sec + (double)at.tv_nsec;
}

static void *prepare(mb_context *ctx, const mb_word *n, size_t s) {
    (void)n;
    state *self = mb_allocate(ctx, sizeof *self);
    *self = (state){ctx, mb_row_kernel(ctx), s, mb_allocate(ctx, 2 * s * sizeof(mb_word)), s == 37 ? 2e6 : 0};
    double extra = (double)mb_parameter_value(ctx, "extra") / 100;
    double skew = (double)mb_parameter_value(ctx, "skew") / 100;
    if (mb_workers(ctx) == 2) self->ns *= (1 + extra) * (mb_worker(ctx) ? 1 - skew : 1 + skew) / 2;
    mb_reserve(ctx, 0, 1);
    return self;
}

static void multiply(void *engine, mb_word *r, const mb_word *a, const mb_word *b) {
    const state *self = engine;
    double until = now() + self->ns;
    mb_phase(self->ctx, "spinning");
    memset(self->product, 0, 2 * self->s * sizeof *r);
    for (size_t i = 0; i < self->s; i++) self->product[i + self->s] = self->row(self->product + i, a, b[i], self->s);
    mb_remainder(self->ctx, r, self->product, 2 * self->s);
    while (now() < until) continue;
    mb_word all[2];
    mb_gather(self->ctx, all, r, 1);
}

static bool takes_workers(int workers) { return workers <= 2; }

static const mb_parameter parameters[] = {{"extra", 0, 0, 100}, {"skew", 0, 0, 100}, {0}};

const mb_engine montbench_engine = {.version = MB_ENGINE_VERSION,
                                    .uses_team = true,
                                    .prepare = prepare,
                                    .multiply = multiply,
                                    .takes_workers = takes_workers,
                                    .parameters = parameters};
