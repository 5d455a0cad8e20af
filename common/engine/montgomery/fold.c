/* Fold: any number of workers, and a fixed number of gathers. Each worker owns some columns of every long product, and
 * a gather gives all the sums to everyone. Let B = 2^w.
 *
 * With a table of B^(s+i) mod N (Mert, Ozturk and Savas):     multiply_by_table
 *   add my columns of the high half of a*b, and gather them   add_product, finish_gather
 *   add my columns of the low half
 *   for each word i of the high half:                         add_table_rows
 *       add my columns of that word times entry i
 *   gather the sum, and shorten it by two or three of         remove_excess
 *       Montgomery's rows
 *
 * The table has s^2 words. Where a worker's part would be too large, it shares Montgomery's three products instead:
 *   T = a*b, and gather its low half                          multiply_by_three_products
 *   M = T * (-1/N) mod B^s, and gather it
 *   gather (T + M*N) / B^s, and subtract N if need be
 *
 * The authors always have the table:
 *   build/bin/omp_pfios bench --alg fold --parameter table_kb=1048576 --bits 26880 */
#include "engine/montgomery/columns.h"
#include "engine/montgomery/modulus.h"

enum { TABLE_KB };
static const mb_parameter parameters[] = {[TABLE_KB] = {"table_kb", .preset = 1024, .least = 0, .most = 1 << 20}, {0}};

/* The columns of (T + M*N) below these add up to less than B^s, so they only round the result up. */
enum { GUARD_COLUMNS = 2 };

typedef struct {
    modulus mod;
    size_t p, q;
    size_t blocks;    /* of q columns, that a worker has in each half of a product */
    size_t share;     /* the words of those blocks, with their carries */
    word *a;          /* a copy with a zero word on either side, like mod.n */
    word *table;      /* this worker's columns of each B^(s+i) mod N. NULL if there is none */
    word *inverse;    /* -1/N mod B^s, laid out like mod.n */
    word *low, *high; /* this worker's sums */
    word *gathered, *joined;
} fold;

/* The columns of half a product form a triangle. So a worker with two blocks takes one from each end. */
static size_t block_number(const fold *self, size_t worker, size_t turn) {
    return turn ? 2 * self->p - 1 - worker : worker;
}

/* This worker's block among the columns from `first` up to `end`. It may be empty. */
static columns own_block(const fold *self, word *sums, size_t turn, size_t first, size_t end) {
    size_t k = min_size(first + block_number(self, (size_t)self->mod.base.how.team->rank, turn) * self->q, end);
    return (columns){sums + turn * (self->q + CARRY_WORDS), k, min_size(self->q, end - k)};
}

/* Adds this worker's part of those columns of x * y. */
static void add_product(const fold *self, word *sums, size_t first, size_t end, const word *x, const word *y) {
    size_t s = self->mod.s;
    for (size_t turn = 0; turn < self->blocks; turn++) {
        columns block = own_block(self, sums, turn, first, end);
        if (block.q) columns_add_rows(block, self->mod.base.rows, x, s, y, 0, min_size(block.k + block.q, s));
    }
}

static void start_gather(const fold *self, const word *sums) {
    team_gather_start(self->mod.base.how.team, self->gathered, sums, self->share);
}

/* Returns all the workers' sums as one number, with the carries between their blocks resolved. */
static word *finish_gather(const fold *self) {
    team *workers = self->mod.base.how.team;
    size_t q = self->q;
    team_gather_finish(workers);
    profile_switch(workers->account, MERGING);
    word *next = self->joined;
    dword carry = 0;
    for (size_t block = 0; block < self->blocks * self->p; block++, next += q) {
        size_t turn = block >= self->p;
        const word *sum = self->gathered + block_number(self, block, turn) * self->share + turn * (q + CARRY_WORDS);
        words_copy(next, sum, q);
        carry = words_add_carry(next, q, carry) + ((dword)sum[q + 1] << WORD_BITS | sum[q]);
    }
    next[0] = (word)carry;
    next[1] = high_word(carry);
    next[2] = next[3] = 0;
    profile_switch(workers->account, COMPUTING);
    return self->joined;
}

static void add_table_rows(const fold *self, const word *high) {
    const kernel rows = *self->mod.base.rows;
    size_t s = self->mod.s;
    columns block = own_block(self, self->low, 0, 0, s);
    size_t q = block.q;
    const word *entry = self->table;
    dword carry = 0;
    if (q)
        for (size_t i = 0; i + 1 < s; i += 2, entry += 2 * q)
            carry += rows.addmul_2(block.sum, entry, high[i], entry + q, high[i + 1], q);
    if (s % 2) carry += rows.addmul_1(block.sum, entry, high[s - 1], q);
    add_two_words(block.sum + q, carry);
}

/* r = t / R mod N, by Montgomery's rows. t has s + 2 words, and room for two more. */
static void remove_excess(const modulus *mod, word *r, word *t) {
    size_t s = mod->s;
    modulus_clear_two_words(mod, t);
    if (mod->r_words == 3) words_add_carry(t + s + 2, 2, mod->base.rows->addmul_1(t + 2, mod->n, t[2] * mod->n0, s));
    modulus_final_subtraction(mod, r, t + mod->r_words);
}

static void multiply_by_table(const fold *self, element *r, const element *b) {
    size_t s = self->mod.s;
    add_product(self, self->high, s, 2 * s, self->a, b);
    start_gather(self, self->high);
    add_product(self, self->low, 0, s, self->a, b);
    add_table_rows(self, finish_gather(self));
    start_gather(self, self->low);
    remove_excess(&self->mod, r, finish_gather(self));
}

static void multiply_by_three_products(const fold *self, element *r, const element *b) {
    size_t s = self->mod.s;
    add_product(self, self->low, 0, s, self->a, b);
    start_gather(self, self->low);
    add_product(self, self->high, s - GUARD_COLUMNS, 2 * s, self->a, b);
    words_zero(self->low, self->share);
    add_product(self, self->low, 0, s, self->inverse, finish_gather(self));
    start_gather(self, self->low);
    add_product(self, self->high, s - GUARD_COLUMNS, 2 * s, self->mod.n, finish_gather(self));
    start_gather(self, self->high);
    word *t = finish_gather(self);
    words_add_carry(t + GUARD_COLUMNS, s + 1, t[0] || t[1]);
    modulus_final_subtraction(&self->mod, r, t + GUARD_COLUMNS);
}

static void fold_multiply(context *ctx, element *r, const element *a, const element *b) {
    const fold *self = (fold *)ctx;
    words_copy(self->a, a, self->mod.s);
    words_zero(self->low, 2 * self->share);
    if (self->table)
        multiply_by_table(self, r, b);
    else
        multiply_by_three_products(self, r, b);
}

/* Each entry is the one before it, times B. Every worker makes them all, and keeps its own columns. */
static bool fill_table(fold *self) {
    context *ctx = &self->mod.base;
    size_t s = self->mod.s;
    columns block = own_block(self, self->low, 0, 0, s);
    self->table = pool_huge_bytes(&ctx->memory, s * block.q * sizeof(word));
    word *scratch = pool_words(&ctx->memory, number_divide_scratch(s + 1, s));
    if (ctx->memory.failed) return false;
    word *shifted = self->mod.t;
    shifted[s] = 1;
    for (size_t i = 0; i < s; i++) {
        number_divide(ctx->rows, NULL, shifted + 1, number_of(shifted, s + 1), ctx->n, scratch);
        words_copy(self->table + i * block.q, shifted + 1 + block.k, block.q);
    }
    /* The sum is below 2s * B^(s+1). Two rows bring that below 2N, unless N's top word is small. */
    self->mod.r_words = ctx->n.words[s - 1] >= 2 * s ? 2 : 3;
    return true;
}

/* Each word of the inverse is the one that clears the next word of 1 + inverse * N. */
static void fill_inverse(const fold *self) {
    const modulus *mod = &self->mod;
    team *workers = mod->base.how.team;
    mod->t[0] = 1;
    if (team_leads(workers))
        for (size_t i = 0; i < mod->s; i++) {
            self->inverse[i] = mod->t[i] * mod->n0;
            mod->base.rows->addmul_1(mod->t + i, mod->n, self->inverse[i], mod->s - i);
        }
    team_broadcast(workers, self->inverse, mod->s * sizeof(word));
}

static bool fold_prepare(context *ctx) {
    fold *self = (fold *)ctx;
    size_t p = (size_t)ctx->how.team->size;
    self->p = p;
    size_t s = ctx->n.length;
    uint64_t table_bytes = (uint64_t)s * ceil_div(s, p) * sizeof(word);
    bool has_table = s < GUARD_COLUMNS || table_bytes <= recipe_parameter(&ctx->how, TABLE_KB) << 10;
    self->blocks = has_table ? 1 : 2;
    self->q = has_table ? ceil_div(s, p) : ceil_div(s + GUARD_COLUMNS, 2 * p);
    self->share = self->blocks * (self->q + CARRY_WORDS);
    ctx->report.method = has_table ? "table" : "three-products";
    word *guarded = pool_words(&ctx->memory, 2 * s + 3);
    self->low = pool_words(&ctx->memory, 2 * self->share);
    self->gathered = pool_words(&ctx->memory, p * self->share);
    self->joined = pool_words(&ctx->memory, p * self->blocks * self->q + 4);
    bool has_room = team_reserve(ctx->how.team, (traffic){.gather = self->share}) && modulus_prepare(ctx, s);
    if (!team_agree(ctx->how.team, has_room && !ctx->memory.failed)) return false;
    self->a = guarded + 1;
    self->inverse = self->a + s + 1;
    self->high = self->low + self->share;
    if (!has_table) fill_inverse(self);
    return !has_table || fill_table(self);
}

const engine fold_engine = {.name = "fold",
                            .summary = "columns shared by any number of workers, in two or three gathers",
                            .style = SPMD,
                            .declared = &(const mb_engine){.growth = 2, .parameters = parameters},
                            MONTGOMERY_ENGINE(fold, fold_prepare, fold_multiply)};
