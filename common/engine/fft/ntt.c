/* The ntt engine, after Babayeva: every number is spread over the team, and products share one transform. It keeps
 * the name of the number-theoretic transform, but runs on the same exact floating-point one as the auto engine.
 *
 * An element is a worker's own digits. Only set-up and export bring a whole one together, on the leader. */
#include "engine/fft/barrett.h"
#include "engine/fft/spread.h"

enum { LEAST_BITS = 2048 /* so that two workers can share any product. Shorter moduli are padded */ };

typedef struct {
    barrett product;
    spread layout;
    double *all_digits; /* on the leader */
} ntt;

/* Ranks on different CPUs must cut their numbers alike. */
static isa common_ceiling(const context *ctx) {
    isa own = fft_kernel_select(ctx->how.ceiling)->set;
    return (isa)(ISA_COUNT - team_greatest(ctx->how.team, ISA_COUNT - own));
}

static bool deal_out(ntt *self) {
    barrett *product = &self->product;
    context *ctx = &product->base;
    spread *dealt = &self->layout;
    if (!spread_make(dealt, ctx->how.team, product->transforms, product->format.n, &ctx->memory)) return false;
    size_t longest_run = dealt->run_of[dealt->used - 1].count; /* all workers must choose the same window */
    ctx->element_words = dealt->runs * longest_run * sizeof(double) / sizeof(word);
    ctx->report.workers_used = (int)dealt->used;
    product->whole = &dealt->whole.top;
    product->half = &dealt->half.top;
    product->convolve = spread_convolve;
    self->all_digits = fft_doubles(&ctx->memory, team_leads(ctx->how.team) ? product->format.n : 0);
    return self->all_digits;
}

static bool allocate(ntt *self) {
    barrett *product = &self->product;
    spread *dealt = &self->layout;
    array_lengths lengths = {spread_spectrum_length(&dealt->whole), spread_spectrum_length(&dealt->half),
                             spread_packed_length(dealt), spread_room_length(dealt)};
    if (!barrett_make_arrays(product, lengths, product->base.how.team)) return false;
    spread_use_room(dealt, product->extra);
    return true;
}

/* The leader's work alone. It costs about one product on one core, and frees its memory before the rest is taken. */
static bool find_reciprocal(const barrett *product, word *mu, size_t length) {
    digit_format format = product->format;
    pool memory = {0};
    double *m_digits = fft_doubles(&memory, format.n);
    double *mu_digits = fft_doubles(&memory, format.n);
    if (m_digits) digits_from_number(format.bits, m_digits, (span){0, format.n}, product->m);
    bool found = !memory.failed &&
                 fft_reciprocal(product->transforms, product->base.rows, format, mu_digits, product->m, m_digits);
    if (found) digits_to_words(format.bits, mu, length, mu_digits, format.n);
    pool_free(&memory);
    return found;
}

static void transform_constants(ntt *self, number mu) {
    barrett *product = &self->product;
    double *digits = product->between;
    spread_digits(&self->layout, product->format.bits, digits, mu);
    spread_transform(
        &self->layout,
        &(convolution){.plan = product->whole, .y = digits, .y_spectrum = product->mu, .work = product->work});
    spread_digits(&self->layout, product->format.bits, digits, product->m);
    for (size_t i = 0; i < product->whole->n; i++) digits[i] = -digits[i];
    spread_transform(&self->layout, &(convolution){.plan = product->half,
                                                   .output = WRAPPED,
                                                   .y = digits,
                                                   .y_spectrum = product->negated_m,
                                                   .work = product->other});
}

static bool ntt_prepare(context *ctx) {
    ntt *self = (ntt *)ctx;
    team *workers = ctx->how.team;
    float_mode callers = float_mode_reset();
    pool passing = {0};
    bool ready = barrett_scale(&self->product, common_ceiling(ctx), LEAST_BITS);
    size_t length = ceil_div(self->product.format.n * self->product.format.bits, WORD_BITS);
    word *mu = pool_words(&passing, length);
    ready = ready && mu && (!team_leads(workers) || find_reciprocal(&self->product, mu, length));
    ready = team_agree(workers, ready && deal_out(self)) && team_agree(workers, allocate(self));
    if (ready) {
        team_broadcast(workers, mu, length * sizeof *mu);
        transform_constants(self, number_of(mu, length));
    }
    pool_free(&passing);
    float_mode_restore(callers);
    return ready;
}

static void ntt_multiply(context *ctx, element *r, const element *a, const element *b) {
    ntt *self = (ntt *)ctx;
    float_mode callers = float_mode_reset();
    barrett_product(&self->product, &self->layout.own, (double *)r, (const double *)a, (const double *)b);
    float_mode_restore(callers);
}

static void ntt_import(context *ctx, element *r, number x) {
    const ntt *self = (ntt *)ctx;
    spread_digits(&self->layout, self->product.format.bits, (double *)r, x);
}

static void ntt_export(context *ctx, word *r, const element *a) {
    ntt *self = (ntt *)ctx;
    double *x = self->product.between; /* a product has read its factors before it writes here */
    ntt_import(ctx, (element *)x, barrett_scale_factor(&self->product));
    ntt_multiply(ctx, (element *)x, a, (element *)x);
    spread_collect(&self->layout, self->all_digits, x);
    if (team_leads(ctx->how.team)) barrett_unscale(&self->product, r, self->all_digits);
    team_broadcast(ctx->how.team, r, ctx->n.length * sizeof *r);
}

/* Another thread may still be reading what this one has lent. */
static void ntt_release(context *ctx) { team_barrier(ctx->how.team); }

const engine ntt_engine = {.name = "ntt",
                           .summary = "a fast transform, with every number spread over the workers",
                           .style = SPMD,
                           .context_bytes = sizeof(ntt),
                           .prepare = ntt_prepare,
                           .import = ntt_import,
                           .export = ntt_export,
                           .multiply = ntt_multiply,
                           .release = ntt_release};
