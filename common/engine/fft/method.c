/* The auto engine's method for long numbers: Barrett's product on one thread, or on a standing team that shares all
 * its arrays. */
#include "engine/fft/barrett.h"

typedef struct {
    barrett product;
    fft_plan whole, half;
} fft_context;

typedef struct {
    const barrett *self;
    double *r;
    const double *a, *b;
} task;

static bool set_up(fft_context *made) {
    barrett *self = &made->product;
    context *ctx = &self->base;
    if (!barrett_scale(self, ctx->how.ceiling, 0)) return false;
    const fft_kernel *transforms = self->transforms;
    size_t n = made->whole.n = self->format.n;
    ctx->element_words = n * sizeof(double) / sizeof(word);
    ctx->report.workers_used = ctx->chosen.threads;
    self->whole = &made->whole;
    self->half = &made->half;
    self->convolve = transforms->convolve;
    bool may_share = ctx->chosen.threads > 1 || ctx->chosen.spare == SPARE_SHARES_IF_NEAR;
    if (!barrett_make_arrays(self, (array_lengths){2 * n, n, may_share ? 2 * n : n, 0}, NULL)) return false;

    double *m_digits = self->folded;
    double *mu_digits = self->between;
    digits_from_number(self->format.bits, m_digits, (span){0, n}, self->m);
    if (!fft_reciprocal(transforms, ctx->rows, self->format, mu_digits, self->m, m_digits) ||
        !fft_plan_make(&made->whole, transforms, n, &ctx->memory) ||
        !fft_plan_make(&made->half, transforms, n / 2, &ctx->memory))
        return false;
    for (size_t i = 0; i < n; i++) m_digits[i] = -m_digits[i];
    transforms->transform(&(convolution){.plan = self->whole, .y = mu_digits, .y_spectrum = self->mu});
    transforms->transform(
        &(convolution){.plan = self->half, .output = WRAPPED, .y = m_digits, .y_spectrum = self->negated_m});
    return true;
}

static bool fft_prepare(context *ctx) {
    float_mode callers = float_mode_reset();
    bool ready = set_up((fft_context *)ctx);
    float_mode_restore(callers);
    return ready;
}

static void multiply_on_team(team *workers, void *argument) {
    task given = *(task *)argument;
    float_mode callers = float_mode_reset();
    fft_share own = fft_share_of(workers, given.self->whole, given.self->half);
    barrett_product(given.self, &own, given.r, given.a, given.b);
    team_barrier(workers);
    float_mode_restore(callers);
}

static void fft_multiply(context *ctx, element *r, const element *a, const element *b) {
    task given = {(barrett *)ctx, (double *)r, (const double *)a, (const double *)b};
    standing_team_do(&ctx->crew, multiply_on_team, &given);
}

/* Conversions of whole numbers below 2^53 are the same in every rounding mode. */
static void fft_import(context *ctx, element *r, number x) {
    const barrett *self = (barrett *)ctx;
    digits_from_number(self->format.bits, (double *)r, (span){0, self->format.n}, x);
}

static void fft_export(context *ctx, word *r, const element *a) {
    barrett *self = (barrett *)ctx;
    double *x = self->between; /* a product has read its factors before it writes here */
    fft_import(ctx, (element *)x, barrett_scale_factor(self));
    fft_multiply(ctx, (element *)x, a, (element *)x);
    barrett_unscale(self, r, x);
}

const engine fft_method = {.name = "fft",
                           .style = FORKING,
                           .context_bytes = sizeof(fft_context),
                           .prepare = fft_prepare,
                           .import = fft_import,
                           .export = fft_export,
                           .multiply = fft_multiply};
