/* Modular products by Barrett's reduction on the transform, over a standing team of threads.
 *
 * N has k digits. An element is a residue t with |t| < N, in signed digits and with no Montgomery factor.
 * With mu = B^(2k+1) / N, a product takes three steps:
 *   1. top = a*b / B^(k-2), keeping the transform of a*b's cyclic half;
 *   2. q = top * mu / B^(k+3), which is within 0.51 of a*b / N;
 *   3. t = a*b - q*N. Since |t| < 0.51 N, its value modulo B^n - 1 settles it, and one half is enough.
 * The transforms of mu and -N are made once. */
#include "engine/ntt/ntt.h"
#include "engine/standing_team.h"

enum { SPARE_DIGITS = 3 };

typedef struct {
    context base;
    ntt_plan plan;
    size_t top_from, quotient_from; /* the digits at which steps 1 and 2 cut their products */
    size_t live;                    /* digits that may be other than zero */
    spectrum mu, negated_n, work, other, kept;
    double *between; /* top, then q */
    standing_team crew;
} barrett;

typedef struct {
    barrett *self;
    double *r;
    const double *a, *b;
} product;

static bool cache_transforms(barrett *self) {
    context *ctx = &self->base;
    const ntt_plan *plan = &self->plan;
    size_t exponent = (self->top_from + self->quotient_from) * plan->digit_bits;
    size_t length = (exponent + 1 - number_bits(ctx->n)) / WORD_BITS + 1;
    word *mu = pool_words(&ctx->memory, length);
    if (!mu || !ntt_reciprocal(plan->kernel, ctx->rows, mu, length, exponent, ctx->n)) return false;
    digits_from_number(plan, self->between, number_of(mu, length));
    plan->kernel->transform(plan, &self->mu, self->between, HALVES);

    digits_from_number(plan, self->between, ctx->n);
    for (size_t i = 0; i < self->live; i++) self->between[i] = -self->between[i];
    plan->kernel->transform(plan, &self->negated_n, self->between, 1);
    return true;
}

static bool set_up(context *ctx) {
    barrett *self = (barrett *)ctx;
    ntt_plan *plan = &self->plan;
    const ntt_kernel *transforms = ntt_kernel_select(ctx->how.ceiling);
    if (!ntt_plan_make(plan, transforms, number_bits(ctx->n), SPARE_DIGITS, &ctx->memory)) return false;
    size_t k = ceil_div(number_bits(ctx->n), plan->digit_bits);
    self->top_from = k < 2 ? 0 : k - 2;
    self->quotient_from = k + SPARE_DIGITS;
    self->live = round_up(k + SPARE_DIGITS, transforms->lanes);
    ctx->element_words = plan->n * sizeof(double) / sizeof(word);
    ctx->report.kernel = isa_names[transforms->set];
    int threads = ctx->chosen.threads;
    ctx->report.workers_used = threads < 4 ? (threads < 2 ? 1 : 2) : threads / 4 * 4;

    self->mu = spectrum_make(plan, HALVES, &ctx->memory);
    self->work = spectrum_make(plan, HALVES, &ctx->memory);
    self->other = spectrum_make(plan, HALVES, &ctx->memory);
    self->negated_n = spectrum_make(plan, 1, &ctx->memory);
    self->kept = spectrum_make(plan, 1, &ctx->memory);
    self->between = pool_bytes(&ctx->memory, plan->n * sizeof(double));
    return !ctx->memory.failed && cache_transforms(self);
}

static bool barrett_prepare(context *ctx) {
    float_mode callers = float_mode_reset();
    bool ready = set_up(ctx);
    float_mode_restore(callers);
    return ready;
}

/* Import and export convert whole numbers below 2^53, which no mode can change. */
static void barrett_import(context *ctx, element *r, number x) {
    digits_from_number(&((barrett *)ctx)->plan, (double *)r, x);
}

static void barrett_export(context *ctx, word *r, const element *a) {
    const barrett *self = (barrett *)ctx;
    if (digits_to_words(&self->plan, r, ctx->n.length, (const double *)a, self->live))
        words_add(r, r, ctx->n.words, ctx->n.length);
}

static void run_step(const barrett *self, team *workers, convolution job, double *r, size_t first) {
    self->plan.kernel->convolve(&self->plan, &job, workers);
    team_barrier(workers);
    profile_switch(workers->account, MERGING);
    self->plan.kernel->read_digits(&self->plan, &job, r, first, self->live, workers);
    profile_switch(workers->account, COMPUTING);
    team_barrier(workers);
}

static void multiply_on_team(team *workers, void *argument) {
    product task = *(product *)argument;
    barrett *self = task.self;
    float_mode callers = float_mode_reset();
    convolution step = {.halves = HALVES, .x = task.a, .keep = &self->kept, .work = &self->work};
    if (task.a != task.b) {
        step.y = task.b;
        step.y_spectrum = &self->other;
    }
    run_step(self, workers, step, self->between, self->top_from);
    step = (convolution){.halves = HALVES, .x = self->between, .y_spectrum = &self->mu, .work = &self->work};
    run_step(self, workers, step, self->between, self->quotient_from);
    step.halves = 1;
    step.y_spectrum = &self->negated_n;
    step.addend = &self->kept;
    run_step(self, workers, step, task.r, 0);
    float_mode_restore(callers);
}

static void barrett_multiply(context *ctx, element *r, const element *a, const element *b) {
    barrett *self = (barrett *)ctx;
    product task = {self, (double *)r, (const double *)a, (const double *)b};
    standing_team_do(&self->crew, multiply_on_team, &task);
}

static void barrett_host(context *ctx, void (*job)(void *), void *argument) {
    standing_team_host(&((barrett *)ctx)->crew, ctx, job, argument);
}

const engine ntt_method = {.name = "ntt",
                           .style = FORKING,
                           .context_bytes = sizeof(barrett),
                           .prepare = barrett_prepare,
                           .import = barrett_import,
                           .export = barrett_export,
                           .multiply = barrett_multiply,
                           .host = barrett_host};
