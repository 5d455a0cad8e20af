/* The bipartite scheme on the auto engine's own kernels, with a true squaring. own_engines/examples/bipartite.c
 * explains the scheme. With B = 2^w, the element of x is x * B^(h+2) mod N. It is below B^s, but not always below N.
 *
 * For a square, a = low + high * B^h. Worker 0 takes low^2 + 2 * low * high * B^h, and worker 1 takes high^2. */
#include "engine/montgomery/modulus.h"
#include "engine/words/adx.h"
#include "engine/words/words.h"

enum { LEAST_WORDS = 10 /* two blocks */, MOST_WORDS = 192 /* whose table has 150 kB */ };

typedef struct {
    modulus mod;
    const block_kernel *blocks;
    size_t h, k;
    bool has_low, has_high; /* a worker that is alone has both parts */
    word *table;            /* entry i has the s words of B^(s+1+i) mod N */
    word *parts;            /* s + 2 words from each worker */
    word *scratch;          /* for a division */
} pair;

bool bipartite_method_takes(isa ceiling, number n) {
    return n.length >= LEAST_WORDS && n.length <= MOST_WORDS && kernel_is_tuned(kernel_select(ceiling)) &&
           block_kernel_for(n.length);
}

static void fill_table(const pair *self) {
    const context *ctx = &self->mod.base;
    size_t s = self->mod.s;
    word *power = self->mod.t;
    power[s + 1] = 1;
    for (size_t i = 0; i + 1 < self->k; i++) {
        number_divide(ctx->rows, NULL, self->table + i * s, number_of(power, s + 2), ctx->n, self->scratch);
        words_copy(power + 1, self->table + i * s, s);
        power[s + 1] = 0;
    }
}

static bool pair_prepare(context *ctx) {
    pair *self = (pair *)ctx;
    team *workers = ctx->how.team;
    self->blocks = block_kernel_for(ctx->n.length);
    size_t width = self->blocks->width;
    size_t s = round_up(ctx->n.length, width);
    self->k = s / width / 2 * width;
    self->h = s - self->k;
    self->has_low = team_leads(workers);
    self->has_high = workers->rank == workers->size - 1;
    self->table = pool_words(&ctx->memory, self->has_high ? self->k * s : 0);
    self->parts = pool_words(&ctx->memory, 2 * (s + 2));
    self->scratch = pool_words(&ctx->memory, number_divide_scratch(s + 2, s));
    if (!team_reserve(workers, (traffic){.gather = s + 2}) || !modulus_prepare(ctx, s) || ctx->memory.failed)
        return false;
    self->mod.r_words = self->h + 2;
    if (self->has_high) fill_table(self);
    return true;
}

/* Worker 0's share of a * b / B^h mod N, in s + 2 words. */
static word *low_part(const pair *self, const word *a, const word *b) {
    const block_kernel *blocks = self->blocks;
    size_t s = self->mod.s;
    size_t h = self->h;
    word *t = self->mod.t;
    word top = 0;
    words_zero(t, s);
    if (a == b) {
        for (size_t i = 0; i < h; i += blocks->width) blocks->square(t + 2 * i, a + i, s - i);
        top = words_add(t + 2 * h, t + 2 * h, t + 2 * h, self->k);
        top += (word)words_add_carry(t + 2 * h, self->k, blocks->add_diagonal(t, a, h));
    } else {
        for (size_t i = 0; i < h; i += blocks->width) blocks->multiply(t + i, a, s, b + i);
    }
    word carry = 0;
    for (size_t i = 0; i < h; i += blocks->width) carry = blocks->reduce(t + i, self->mod.n, s, self->mod.n0, carry);
    t[h + s] = top + carry;
    t[h + s + 1] = 0;
    return t + h;
}

/* Worker 1's. */
static word *high_part(const pair *self, const word *a, const word *b) {
    const block_kernel *blocks = self->blocks;
    const kernel rows = *self->mod.base.rows;
    size_t s = self->mod.s;
    size_t h = self->h;
    size_t k = self->k;
    word *t = self->mod.t;
    words_zero(t, s);
    if (a == b) {
        for (size_t i = 0; i < k; i += blocks->width) blocks->square(t + h + 2 * i, a + h + i, k - i);
        blocks->add_diagonal(t + h, a + h, k);
    } else {
        for (size_t i = 0; i < k; i += blocks->width) blocks->multiply(t + i, a, s, b + h + i);
    }
    const word *top = t + s + 1;
    dword carry = t[s];
    for (size_t i = 0; i + 2 < k; i += 2)
        carry += rows.addmul_2(t, self->table + i * s, top[i], self->table + (i + 1) * s, top[i + 1], s);
    if (k % 2 == 0) carry += rows.addmul_1(t, self->table + (k - 2) * s, top[k - 2], s);
    t[s] = (word)carry;
    t[s + 1] = high_word(carry);
    return t;
}

static void pair_multiply(context *ctx, element *r, const element *a, const element *b) {
    const pair *self = (pair *)ctx;
    const modulus *mod = &self->mod;
    size_t s = mod->s;
    word *t = mod->t;
    team_gather(ctx->how.team, self->parts, (self->has_low ? low_part : high_part)(self, a, b), s + 2);
    const word *high = self->has_low && self->has_high ? high_part(self, a, b) : self->parts + s + 2;
    words_add(t, self->parts, high, s + 2);
    t[s + 2] = 0;
    modulus_clear_two_words(mod, t);
    if (t[s + 2])
        words_sub(r, t + 2, mod->n, s);
    else
        words_copy(r, t + 2, s);
}

static void pair_export(context *ctx, word *r, const element *a) {
    const pair *self = (pair *)ctx;
    word *plain = self->mod.conversion;
    size_t s = self->mod.s;
    words_zero(plain, s);
    plain[0] = 1;
    pair_multiply(ctx, plain, a, plain);
    number_divide(ctx->rows, NULL, r, number_of(plain, s), ctx->n, self->scratch);
}

const engine bipartite_method = {.name = "bipartite",
                                 .style = SPMD,
                                 .context_bytes = sizeof(pair),
                                 .prepare = pair_prepare,
                                 .import = modulus_import,
                                 .export = pair_export,
                                 .multiply = pair_multiply};
