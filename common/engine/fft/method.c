/* The auto engine's method for long numbers: the transform's product on one thread, or on a standing team that shares
 * all its arrays. */
#include "engine/fft/reductions/reduction.h"
#include "engine/thresholds.h"

typedef struct {
    reduction product;
    fft_plan first, half;
} fft_context;

typedef struct {
    const reduction *self;
    double *r;
    const double *a, *b;
} task;

static void all_digits(const reduction *self, double *r, number x) {
    digits_from_number(self->format.bits, r, (span){0, self->format.n}, x);
}

static bool set_up(fft_context *made, pool *passing) {
    reduction *self = &made->product;
    context *ctx = &self->base;
    signed_number constant = {0};
    if (!reduction_choose(self, ctx->how.ceiling, 0, &constant, passing)) return false;
    const fft_kernel *transforms = self->transforms;
    size_t n = self->format.n;
    ctx->element_words = n * sizeof(double) / sizeof(word);
    self->first = &made->first;
    self->half = &made->half;
    self->convolve = transforms->convolve;
    self->transform = transforms->transform;
    made->first.n = first_length(self->kind, n);
    array_lengths lengths = {2 * made->first.n, n, ctx->chosen.threads > 1 ? 2 * n : n, 0};
    if (!reduction_make_arrays(self, lengths, NULL) ||
        !fft_plan_make(&made->first, transforms, made->first.n, first_twist(self->kind), &ctx->memory) ||
        !fft_plan_make(&made->half, transforms, n / 2, QUARTER_TURN, &ctx->memory))
        return false;
    fft_share all = fft_share_all(ctx->how.team);
    reduction_transform_constants(self, &all, all_digits, constant);
    return true;
}

static bool fft_prepare(context *ctx) {
    pool passing = {0};
    bool ready = set_up((fft_context *)ctx, &passing);
    pool_free(&passing);
    return ready;
}

static void multiply_on_team(team *workers, void *argument) {
    task given = *(task *)argument;
    fft_share share = fft_share_of(workers, given.self->first, given.self->half);
    reduction_product(given.self, &share, given.r, given.a, given.b);
    team_barrier(workers);
}

static void fft_multiply(context *ctx, element *r, const element *a, const element *b) {
    task given = {(reduction *)ctx, (double *)r, (const double *)a, (const double *)b};
    standing_team_do(&ctx->helpers, multiply_on_team, &given);
}

static void fft_import(context *ctx, element *r, number x) {
    all_digits((reduction *)ctx, (double *)r, reduction_enter((reduction *)ctx, x));
}

static void fft_export(context *ctx, word *r, const element *a) {
    const reduction *self = (reduction *)ctx;
    if (self->kind == BARRETT && number_bits(ctx->n) < DIVIDING_EXPORT_BITS) {
        barrett_divide(self, r, (const double *)a);
        return;
    }
    double *x = reduction_spare_array(self);
    all_digits(self, x, reduction_leaving_factor(self));
    fft_multiply(ctx, (element *)x, a, (element *)x);
    reduction_leave(self, r, x);
}

const engine fft_method = {.name = "fft",
                           .style = FORKING,
                           .rounds_doubles = true,
                           .declared = &reduction_declarations,
                           .context_bytes = sizeof(fft_context),
                           .prepare = fft_prepare,
                           .import = fft_import,
                           .export = fft_export,
                           .multiply = fft_multiply};
