/* Modular products by Barrett's reduction on the transform, over a standing team of threads.
 *
 * They are taken modulo M, which is N shifted up to fill exactly k = n - 2 digits. So every cut falls at the same
 * columns, whatever N is. An element is a residue t with |t| < M, in signed digits and with no Montgomery factor.
 * With mu = B^(2k+1) / M, a product takes three steps:
 *   1. top = a*b / B^(k-1), keeping a*b modulo B^n + 1 as well;
 *   2. q = top * mu / B^n, which is within 0.54 of a*b / M;
 *   3. t = a*b - q*M. Since |t| < 0.54 M, its value modulo B^n + 1 settles it, and half the length is enough.
 * The transforms of mu and -M are made once. */
#include "engine/engine.h"
#include "engine/fft/fft.h"

enum { SPARE_DIGITS = 2, TOP_GUARD = SPARE_DIGITS + 1 /* digits of `top` that lie below the upper half */ };

typedef struct {
    context base;
    digit_format format;
    fft_plan whole, half;
    size_t shift; /* M = N * 2^shift */
    number m;
    word *scratch;          /* as long as M */
    double *mu, *negated_m; /* transformed */
    double *work, *other, *folded, *upper;
    double *between; /* top, then q */
} barrett;

typedef struct {
    barrett *self;
    double *r;
    const double *a, *b;
} product;

/* The gaps hold the halos. They also put equal columns of the arrays into different sets of the cache. */
static bool make_arrays(barrett *self, size_t n) {
    enum { GAP = 3 * HALO };
    size_t packed = self->base.chosen.threads > 1 || self->base.chosen.spare == SPARE_SHARES_IF_NEAR ? 2 * n : n;
    const struct {
        double **array;
        size_t length;
    } wanted[] = {{&self->mu, 2 * n},      {&self->work, 2 * n},   {&self->other, 2 * n},   {&self->negated_m, n},
                  {&self->folded, packed}, {&self->upper, packed}, {&self->between, packed}};
    size_t total = 0;
    for (size_t i = 0; i < COUNT_OF(wanted); i++) total += wanted[i].length + GAP;
    double *next = fft_doubles(&self->base.memory, total);
    for (size_t i = 0; next && i < COUNT_OF(wanted); next += wanted[i++].length + GAP) *wanted[i].array = next;
    return next;
}

static bool set_up(context *ctx) {
    barrett *self = (barrett *)ctx;
    pool *memory = &ctx->memory;
    const fft_kernel *transforms = fft_kernel_select(ctx->how.ceiling);
    self->format = fft_format_for(transforms, number_bits(ctx->n), SPARE_DIGITS);
    size_t n = self->format.n;
    size_t bits = (n - SPARE_DIGITS) * self->format.bits;
    ctx->element_words = n * sizeof(double) / sizeof(word);
    ctx->report.kernel = isa_names[transforms->set];
    ctx->report.workers_used = ctx->chosen.threads;

    size_t length = bits / WORD_BITS + 2;
    word *m = pool_words(memory, length);
    self->scratch = pool_words(memory, length);
    if (!make_arrays(self, n) || memory->failed) return false;
    self->shift = bits - number_bits(ctx->n);
    word *start = m + self->shift / WORD_BITS;
    start[ctx->n.length] = words_shift_left(start, ctx->n.words, ctx->n.length, self->shift % WORD_BITS);
    self->m = number_of(m, length);

    double *m_digits = self->folded;
    double *mu_digits = self->between;
    digits_from_number(self->format.bits, m_digits, n, self->m);
    if (!fft_reciprocal(transforms, ctx->rows, self->format, mu_digits, self->m, m_digits) ||
        !fft_plan_make(&self->whole, transforms, n, memory) || !fft_plan_make(&self->half, transforms, n / 2, memory))
        return false;
    for (size_t i = 0; i < n; i++) m_digits[i] = -m_digits[i];
    transforms->transform(&(convolution){.plan = &self->whole, .y = mu_digits, .y_spectrum = self->mu});
    transforms->transform(
        &(convolution){.plan = &self->half, .output = WRAPPED, .y = m_digits, .y_spectrum = self->negated_m});
    return true;
}

static bool barrett_prepare(context *ctx) {
    float_mode callers = float_mode_reset();
    bool ready = set_up(ctx);
    float_mode_restore(callers);
    return ready;
}

static void run_step(const barrett *self, const fft_share *own, const convolution *job, double *r, layout of_r,
                     const double *from) {
    const fft_kernel *transforms = self->whole.kernel;
    transforms->convolve(job, own);
    profile_switch(own->workers->account, MERGING);
    transforms->carry(&self->format, r, of_r, from, own);
    profile_switch(own->workers->account, COMPUTING);
}

static void multiply_on_team(team *workers, void *argument) {
    product task = *(product *)argument;
    const barrett *self = task.self;
    float_mode callers = float_mode_reset();
    fft_share own = fft_share_of(workers, &self->whole, &self->half);
    convolution step = {
        .plan = &self->whole, .x = task.a, .work = self->work, .folded = self->folded, .upper = self->upper};
    step.output = BOTH_HALVES;
    if (task.a != task.b) {
        step.y = task.b;
        step.y_spectrum = self->other;
    }
    run_step(self, &own, &step, self->between, own.packed, self->upper - TOP_GUARD);

    step.output = UPPER_HALF;
    step.x = self->between;
    step.x_is_packed = true;
    step.y = NULL;
    step.y_spectrum = self->mu;
    run_step(self, &own, &step, self->between, own.packed, self->upper);

    step.plan = &self->half;
    step.output = WRAPPED;
    step.y_spectrum = self->negated_m;
    run_step(self, &own, &step, task.r, own.plain, self->folded);
    team_barrier(workers);
    float_mode_restore(callers);
}

static void barrett_multiply(context *ctx, element *r, const element *a, const element *b) {
    barrett *self = (barrett *)ctx;
    product task = {self, (double *)r, (const double *)a, (const double *)b};
    standing_team_do(&ctx->crew, multiply_on_team, &task);
}

/* Conversions of whole numbers below 2^53 are the same in every rounding mode. */
static void barrett_import(context *ctx, element *r, number x) {
    const barrett *self = (barrett *)ctx;
    digits_from_number(self->format.bits, (double *)r, self->format.n, x);
}

/* a * 2^shift mod M is a mod N, shifted up. */
static void barrett_export(context *ctx, word *r, const element *a) {
    barrett *self = (barrett *)ctx;
    digit_format format = self->format;
    double *x = self->between; /* a product has read its factors before it writes here */
    memset(x, 0, format.n * sizeof *x);
    x[self->shift / format.bits] = (double)((uint32_t)1 << self->shift % format.bits);
    barrett_multiply(ctx, (element *)x, a, (element *)x);

    size_t length = self->m.length;
    word *shifted = self->scratch;
    if (digits_to_words(format.bits, shifted, length, x, format.n)) words_add(shifted, shifted, self->m.words, length);
    size_t skipped = self->shift / WORD_BITS;
    words_shift_right(shifted, shifted + skipped, length - skipped, self->shift % WORD_BITS);
    words_copy(r, shifted, ctx->n.length);
}

const engine fft_method = {.name = "fft",
                           .style = FORKING,
                           .context_bytes = sizeof(barrett),
                           .prepare = barrett_prepare,
                           .import = barrett_import,
                           .export = barrett_export,
                           .multiply = barrett_multiply};
