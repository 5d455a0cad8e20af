#include "engine/fft/barrett.h"

enum { SPARE_DIGITS = 2, TOP_GUARD = SPARE_DIGITS + 1 /* digits of `top` that lie below the upper half */ };

_Static_assert(TOP_GUARD + MOST_ROUNDS <= LEAST_HALO, "carrying must find all that it depends on");

bool barrett_scale(barrett *self, isa ceiling, size_t least_bits) {
    context *ctx = &self->base;
    self->transforms = fft_kernel_select(ceiling);
    ctx->report.kernel = isa_names[self->transforms->set];
    self->format = fft_format_for(self->transforms, max_size(number_bits(ctx->n), least_bits), SPARE_DIGITS);
    size_t bits = (self->format.n - SPARE_DIGITS) * self->format.bits;
    size_t length = bits / WORD_BITS + 2;
    word *m = pool_words(&ctx->memory, length);
    self->scratch = pool_words(&ctx->memory, length);
    if (ctx->memory.failed) return false;
    self->shift = bits - number_bits(ctx->n);
    word *start = m + self->shift / WORD_BITS;
    start[ctx->n.length] = words_shift_left(start, ctx->n.words, ctx->n.length, self->shift % WORD_BITS);
    self->m = number_of(m, length);
    return true;
}

/* The gaps hold the halos. They also put equal columns of the arrays into different sets of the cache. */
bool barrett_make_arrays(barrett *self, array_lengths of, team *lenders) {
    enum { GAP = 3 * HALO };
    const struct {
        double **array;
        size_t length;
    } wanted[] = {{&self->mu, of.mu},
                  {&self->work, 2 * self->whole->n},
                  {&self->other, 2 * self->whole->n},
                  {&self->negated_m, of.negated_m},
                  {&self->folded, of.packed},
                  {&self->upper, of.packed},
                  {&self->between, of.packed},
                  {&self->extra, of.extra}};
    size_t total = 0;
    for (size_t i = 0; i < COUNT_OF(wanted); i++) total += wanted[i].length + GAP;
    pool *memory = &self->base.memory;
    size_t bytes = total * sizeof(double);
    double *next = lenders ? team_allocate(lenders, memory, bytes) : pool_huge_bytes(memory, bytes);
    for (size_t i = 0; next && i < COUNT_OF(wanted); next += wanted[i++].length + GAP) *wanted[i].array = next;
    return next;
}

static void run_step(const barrett *self, const fft_share *own, const convolution *job, double *r, layout of_r,
                     const double *from) {
    digit_format format = self->format;
    format.n = self->whole->n;
    self->convolve(job, own);
    profile_switch(own->workers->account, MERGING);
    self->transforms->carry(&format, r, of_r, from, own);
    profile_switch(own->workers->account, COMPUTING);
}

void barrett_product(const barrett *self, const fft_share *own, double *r, const double *a, const double *b) {
    convolution step = {.plan = self->whole, .x = a, .work = self->work, .folded = self->folded, .upper = self->upper};
    step.output = BOTH_HALVES;
    if (a != b) {
        step.y = b;
        step.y_spectrum = self->other;
    }
    run_step(self, own, &step, self->between, own->packed, self->upper - TOP_GUARD);

    step.output = UPPER_HALF;
    step.x = self->between;
    step.x_is_packed = true;
    step.y = NULL;
    step.y_spectrum = self->mu;
    run_step(self, own, &step, self->between, own->packed, self->upper);

    step.plan = self->half;
    step.output = WRAPPED;
    step.y_spectrum = self->negated_m;
    run_step(self, own, &step, r, own->plain, self->folded);
}

number barrett_scale_factor(const barrett *self) {
    size_t below = self->shift / WORD_BITS;
    words_zero(self->scratch, below);
    self->scratch[below] = (word)1 << self->shift % WORD_BITS;
    return (number){self->scratch, below + 1};
}

/* a * 2^shift mod M is a mod N, shifted up. */
void barrett_unscale(const barrett *self, word *r, const double *digits) {
    size_t length = self->m.length;
    word *shifted = self->scratch;
    if (digits_to_words(self->format.bits, shifted, length, digits, self->format.n))
        words_add(shifted, shifted, self->m.words, length);
    size_t skipped = self->shift / WORD_BITS;
    words_shift_right(shifted, shifted + skipped, length - skipped, self->shift % WORD_BITS);
    words_copy(r, shifted, self->base.n.length);
}
