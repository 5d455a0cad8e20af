/* The ntt engine, after Babayeva: every number is spread over the team, and products share one transform. It keeps
 * the name of the number-theoretic transform, but runs on the same exact floating-point one as the auto engine.
 *
 * An element is a worker's own digits, and one long product goes like this:
 *
 *   do the transform's first levels on my own digits          transform/convolve.h
 *   all-to-all, after which I hold some whole pieces          sharing/spread.h
 *   finish the transform of those, multiply them point by point, and transform them back
 *   all-to-all back, and undo the first levels
 *   receive the carries into my digits, and round them        transform/carry.h
 *
 * A modular product is three of those, for Barrett's or McLaughlin's reduction: see reductions/. Only set-up and export
 * bring a whole number together, on the leader. With Barrett's:
 *   mpiexec -n 2 build/bin/mpi_pshs bench --alg ntt --parameter reduction=1 --bits 645120 */
#include "engine/fft/reductions/reduction.h"
#include "engine/fft/sharing/spread.h"

enum { LEAST_BITS = 2048 /* so that two workers can share any product. Shorter moduli are padded */ };

typedef struct {
    reduction product;
    spread layout;
    double *all_digits; /* on the leader */
} ntt;

/* Ranks on different CPUs must cut their numbers alike. */
static isa common_ceiling(const context *ctx) {
    isa mine = fft_kernel_select(ctx->how.ceiling)->set;
    return (isa)(ISA_COUNT - team_allreduce_max(ctx->how.team, ISA_COUNT - mine)); /* the least of all */
}

static bool deal_out(ntt *self) {
    reduction *product = &self->product;
    context *ctx = &product->base;
    spread *dealt = &self->layout;
    if (!spread_make(dealt, ctx->how.team, product->transforms, product->format.n, product->kind, &ctx->memory))
        return false;
    size_t longest_run = dealt->run_of[dealt->used - 1].count; /* all workers must choose the same window */
    ctx->element_words = dealt->runs * longest_run * sizeof(double) / sizeof(word);
    ctx->report.workers_used = (int)dealt->used;
    product->first = &dealt->first.top;
    product->half = &dealt->half.top;
    product->convolve = spread_convolve;
    product->transform = spread_transform;
    self->all_digits = fft_doubles(&ctx->memory, team_leads(ctx->how.team) ? product->format.n : 0);
    return self->all_digits;
}

static bool allocate(ntt *self) {
    reduction *product = &self->product;
    spread *dealt = &self->layout;
    array_lengths lengths = {spread_spectrum_length(&dealt->first), spread_spectrum_length(&dealt->half),
                             spread_packed_length(dealt), spread_room_length(dealt)};
    if (!reduction_make_arrays(product, lengths, product->base.how.team)) return false;
    spread_use_room(dealt, product->extra);
    return true;
}

static void own_digits(const reduction *product, double *r, number x) {
    spread_digits(&((const ntt *)product)->layout, product->format.bits, r, x);
}

static bool ntt_prepare(context *ctx) {
    ntt *self = (ntt *)ctx;
    team *workers = ctx->how.team;
    pool passing = {0};
    signed_number constant = {0};
    bool ready = reduction_choose(&self->product, common_ceiling(ctx), LEAST_BITS, &constant, &passing) &&
                 team_agree(workers, deal_out(self)) && team_agree(workers, allocate(self));
    if (ready) reduction_transform_constants(&self->product, &self->layout.share, own_digits, constant);
    pool_free(&passing);
    return ready;
}

static void ntt_multiply(context *ctx, element *r, const element *a, const element *b) {
    ntt *self = (ntt *)ctx;
    reduction_product(&self->product, &self->layout.share, (double *)r, (const double *)a, (const double *)b);
}

static void ntt_import(context *ctx, element *r, number x) {
    own_digits((reduction *)ctx, (double *)r, reduction_enter((reduction *)ctx, x));
}

static void ntt_export(context *ctx, word *r, const element *a) {
    ntt *self = (ntt *)ctx;
    double *x = reduction_spare_array(&self->product);
    own_digits(&self->product, x, reduction_leaving_factor(&self->product));
    ntt_multiply(ctx, (element *)x, a, (element *)x);
    spread_collect(&self->layout, self->all_digits, x);
    if (team_leads(ctx->how.team)) reduction_leave(&self->product, r, self->all_digits);
    team_broadcast(ctx->how.team, r, ctx->n.length * sizeof *r);
}

/* Another thread may still be reading what this one has sent. */
static void ntt_release(context *ctx) { team_barrier(ctx->how.team); }

const engine ntt_engine = {.name = "ntt",
                           .summary = "a fast transform, with every number spread over the workers",
                           .style = SPMD,
                           .rounds_doubles = true,
                           .declared = &reduction_declarations,
                           .context_bytes = sizeof(ntt),
                           .prepare = ntt_prepare,
                           .import = ntt_import,
                           .export = ntt_export,
                           .multiply = ntt_multiply,
                           .release = ntt_release};
