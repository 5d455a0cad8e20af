/* What the two reductions share: the choice between them, their arrays, and conversions. */
#include "engine/fft/reductions/reduction.h"

#include "engine/thresholds.h"

enum { BY_COST, ONLY_BARRETT, MCLAUGHLIN_IF_POSSIBLE };
static const mb_parameter parameters[] = {{"reduction", BY_COST, BY_COST, MCLAUGHLIN_IF_POSSIBLE}, {0}};
const mb_engine reduction_declarations = {.parameters = parameters};

/* Its digits are a little smaller, so it may need a longer transform. The leader alone finds the gcd. */
static bool mclaughlin_pays(const reduction *self, size_t bits) {
    const context *ctx = &self->base;
    uint64_t asked = recipe_parameter(&ctx->how, 0);
    if (asked != BY_COST) return asked == MCLAUGHLIN_IF_POSSIBLE;
    if (ctx->how.products < LEAST_MCLAUGHLIN_PRODUCTS) return false;
    double barrett = (double)fft_format_for(self->transforms, bits, BARRETT).n;
    double mclaughlin = (double)fft_format_for(self->transforms, bits, MCLAUGHLIN).n * MCLAUGHLIN_SHARE;
    int workers = ctx->how.team->size * ctx->chosen.threads;
    double saved_ns = (barrett - mclaughlin) * BARRETT_NS_A_DIGIT * (double)ctx->how.products / workers;
    return saved_ns > (double)bits * (GCD_NS_A_BIT + (double)bits * GCD_NS_A_SQUARE_BIT);
}

/* A team passes the constant round as words, which take a quarter of the room. */
static bool find_reciprocal(reduction *self, word *as_words, signed_number *constant, pool *passing) {
    pool mark = *passing;
    const double *digits = barrett_constant(self, passing);
    if (!digits) return false;
    constant->digits = digits;
    if (self->base.how.team->size == 1) return true;
    digits_to_words(self->format.bits, as_words, reduction_words(self), digits, self->format.n);
    self->m_digits = constant->digits = NULL;
    pool_rewind(passing, mark);
    return true;
}

static constant_search try_kind(reduction *self, reduction_kind kind, size_t bits, signed_number *constant,
                                pool *passing) {
    team *workers = self->base.how.team;
    self->kind = kind;
    bool is_scaled = kind == BARRETT ? barrett_scale(self, bits) : mclaughlin_scale(self, bits);
    size_t length = reduction_words(self);
    word *words = pool_words(passing, length);
    constant_search outcome = is_scaled && words ? FOUND_POSITIVE : LACKS_MEMORY;
    if (team_leads(workers) && outcome != LACKS_MEMORY) {
        if (kind == MCLAUGHLIN)
            outcome = mclaughlin_constant(self, words);
        else if (!find_reciprocal(self, words, constant, passing))
            outcome = LACKS_MEMORY;
    }
    outcome = (constant_search)team_allreduce_max(workers, outcome);
    if (outcome >= SHARES_A_FACTOR) return outcome;
    team_broadcast(workers, words, length * sizeof *words);
    constant->size = number_of(words, length);
    constant->is_negative = outcome == FOUND_NEGATIVE;
    return outcome;
}

bool reduction_choose(reduction *self, isa ceiling, size_t least_bits, signed_number *constant, pool *passing) {
    context *ctx = &self->base;
    self->transforms = fft_kernel_select(ceiling);
    size_t bits = max_size(number_bits(ctx->n), least_bits);
    constant_search outcome = SHARES_A_FACTOR;
    if (mclaughlin_pays(self, bits)) outcome = try_kind(self, MCLAUGHLIN, bits, constant, passing);
    if (outcome == SHARES_A_FACTOR) outcome = try_kind(self, BARRETT, bits, constant, passing);
    ctx->report.kernel = isa_names[self->transforms->set];
    ctx->report.reduction = self->kind == BARRETT ? "barrett" : "mclaughlin";
    return outcome != LACKS_MEMORY;
}

/* The gaps hold the halos. They also put equal columns of the arrays into different sets of the cache. */
bool reduction_make_arrays(reduction *self, array_lengths of, team *sharers) {
    enum { GAP = 3 * HALO };
    size_t factor = self->kind == MCLAUGHLIN ? of.half_spectrum : 0;
    const struct {
        double **array;
        size_t length;
    } wanted[] = {{&self->first_constant, of.first_spectrum},
                  {&self->work, 2 * self->first->n},
                  {&self->other, 2 * self->first->n},
                  {&self->modulus, of.half_spectrum},
                  {&self->folded, of.packed},
                  {&self->upper, of.packed},
                  {&self->between, of.packed},
                  {&self->factors[0], factor},
                  {&self->factors[1], factor},
                  {&self->extra, of.extra}};
    size_t total = 0;
    for (size_t i = 0; i < COUNT_OF(wanted); i++) total += wanted[i].length + GAP;
    pool *memory = &self->base.memory;
    size_t bytes = total * sizeof(double);
    double *next = sharers ? team_allocate(sharers, memory, bytes) : pool_huge_bytes(memory, bytes);
    if (!next) return false;
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        *wanted[i].array = next;
        next += wanted[i].length + GAP;
    }
    return true;
}

void reduction_transform_constants(const reduction *self, const fft_share *share, digit_dealer *deal,
                                   signed_number constant) {
    bool is_barrett = self->kind == BARRETT;
    const signed_number constants[] = {constant, {self->m, is_barrett, self->m_digits}};
    const convolution jobs[] = {
        {self->first, is_barrett ? UPPER_HALF : SIXTHS, .y = self->between, self->first_constant, .work = self->work},
        {self->half, WRAPPED, .y = self->between, self->modulus, .work = self->other}};
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        if (constants[i].digits)
            memcpy(self->between, constants[i].digits, self->format.n * sizeof(double));
        else
            deal(self, self->between, constants[i].size);
        if (constants[i].is_negative)
            for (size_t j = 0; j < 2 * self->half->n; j++) self->between[j] = -self->between[j];
        self->transform(&jobs[i], share);
    }
    team_barrier(share->workers); /* either buffer may be the first that a product hands to the all-to-all */
}

void reduction_product(const reduction *self, const fft_share *share, double *r, const double *a, const double *b) {
    if (self->kind == BARRETT)
        barrett_product(self, share, r, a, b);
    else
        mclaughlin_product(self, share, r, a, b);
}

number reduction_enter(const reduction *self, number x) {
    const context *ctx = &self->base;
    if (self->kind == BARRETT) return x;
    word *product = self->scratch;
    size_t length = self->r.length + x.length;
    if (team_leads(ctx->how.team)) {
        number_multiply(ctx->rows, product, self->r, x);
        number_divide(ctx->rows, NULL, product, number_of(product, length), ctx->n, product + length);
    }
    team_broadcast(ctx->how.team, product, ctx->n.length * sizeof *product);
    return number_of(product, ctx->n.length);
}

/* 2^shift. McLaughlin's shift is 0, and a product with 1 divides by R. */
number reduction_leaving_factor(const reduction *self) {
    size_t below = self->shift / WORD_BITS;
    words_zero(self->scratch, below);
    self->scratch[below] = (word)1 << self->shift % WORD_BITS;
    return (number){self->scratch, below + 1};
}

/* Barrett's product has read its factors before it writes `between`, and McLaughlin's leaves `upper` alone. */
double *reduction_spare_array(const reduction *self) { return self->kind == BARRETT ? self->between : self->upper; }

/* a * 2^shift mod M is a mod N, shifted up. */
void reduction_leave(const reduction *self, word *r, const double *digits) {
    size_t length = self->m.length;
    word *shifted = self->scratch;
    if (digits_to_words(self->format.bits, shifted, length, digits, self->format.n))
        words_add(shifted, shifted, self->m.words, length);
    size_t skipped = self->shift / WORD_BITS;
    words_shift_right(shifted, shifted + skipped, length - skipped, self->shift % WORD_BITS);
    words_copy(r, shifted, self->base.n.length);
}
