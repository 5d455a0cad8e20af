/* pSHS: parallel separated hybrid scanning (Chen and Schaumont). It computes a*b / R mod n on a ring of p workers.
 *
 * Written out as a long multiplication, a*b + m*n has 2s columns of words, and m is chosen so that the lower s become
 * zero. The columns are cut into blocks of q, and block t runs on worker t mod p:
 *
 *   for each of my blocks:                                    run_block
 *       add its columns of a*b                                add_product_rows
 *       for each word m[i] that an earlier block has made:    add_earlier_reduction_rows
 *           receive it, and pass it on round the ring
 *           add the block's columns of m[i]*n
 *       receive the carry of the block before, and add it
 *       if the block is in the lower half:                    make_reduction_rows
 *           for each of its columns i:
 *               m[i] = column i * (-1/n) mod 2^w, and send it on
 *               add the block's columns of m[i]*n, which turns column i to zero
 *       send the block's own carry on
 *   gather the upper blocks, and subtract n if need be        join_blocks
 *
 * A message holds several words of m. As published it holds one, and rows are added one at a time:
 *   mpiexec -n 2 build/bin/mpi_pshs bench --alg pshs --batch 1 --kernel portable --bits 26880 */
#include "engine/montgomery/columns.h"
#include "engine/montgomery/modulus.h"

enum {
    MAX_TUNED_BATCH = 256,        /* small enough for MPI libraries to send at once */
    PRODUCTS_PER_PROGRESS = 65536 /* some tens of microseconds */
};

typedef struct {
    modulus mod;
    size_t q;                 /* columns in a block */
    size_t batch;             /* words of m in a message */
    size_t rows_per_progress; /* between two calls that let MPI move its messages on */
    size_t lower_blocks;      /* s/q */
    size_t reach;             /* hops that a word of m travels */
    size_t share;             /* words that a worker gives to the result: its upper blocks, then the top word */
    word *a;                  /* a copy with a zero word on either side, like mod.n */
    word *m;
    word *columns; /* the current block: q words and its carry */
    word *my_blocks, *gathered;
} pshs;

static bool pshs_prepare(context *ctx) {
    pshs *self = (pshs *)ctx;
    size_t p = (size_t)ctx->how.team->size;
    size_t length = ctx->n.length;
    size_t q = ctx->how.block ? min_size(ctx->how.block, length) : ceil_div(length, p);
    size_t s = round_up(length, q);
    /* A block needs its neighbour's m half a block after it is made, so large batches cost no waiting. */
    size_t tuned_batch = min_size(round_up(ceil_div(q, 2), 2), MAX_TUNED_BATCH);
    self->q = q;
    self->batch = min_size(q, ctx->how.batch ? ctx->how.batch : tuned_batch);
    self->rows_per_progress = round_up(ceil_div(PRODUCTS_PER_PROGRESS, q), 2);
    self->lower_blocks = s / q;
    self->reach = min_size(p - 1, self->lower_blocks);
    self->share = ceil_div(self->lower_blocks, p) * q + 1;
    ctx->report.block = q;
    ctx->report.batch = self->batch;
    ctx->report.workers_used = (int)min_size(p, 2 * self->lower_blocks);

    word *guarded = pool_words(&ctx->memory, s + 2);
    self->a = guarded ? guarded + 1 : NULL;
    self->m = pool_words(&ctx->memory, s);
    self->columns = pool_words(&ctx->memory, q + CARRY_WORDS);
    self->my_blocks = pool_words(&ctx->memory, self->share);
    self->gathered = pool_words(&ctx->memory, p * self->share);
    size_t sent = s + CARRY_WORDS * ceil_div(2 * self->lower_blocks, p);
    return team_reserve(ctx->how.team, (traffic){.channel = sent, .gather = self->share}) && modulus_prepare(ctx, s);
}

static void add_rows(const pshs *self, size_t k, const word *x, const word *y, size_t first, size_t last) {
    columns_add_rows((columns){self->columns, k, self->q}, self->mod.base.rows, x, self->mod.s, y, first, last);
}

static void add_product_rows(const pshs *self, size_t k, const word *b) {
    size_t last = min_size(k + self->q, self->mod.s);
    size_t stride = self->rows_per_progress;
    for (size_t first = k < self->mod.s ? 0 : k - self->mod.s + 1; first < last; first += stride) {
        if (first > 1) team_progress(self->mod.base.how.team);
        add_rows(self, k, self->a, b, first, min_size(first + stride, last));
    }
}

/* Adds the rows m[i] * n that earlier blocks made: first those already here, then the rest as they arrive. */
static void add_earlier_reduction_rows(const pshs *self, size_t block) {
    team *workers = self->mod.base.how.team;
    size_t q = self->q;
    size_t k = block * q;
    size_t makers = min_size(block, self->lower_blocks);
    size_t first_unseen = min_size(block - min_size(block, self->reach), makers);
    add_rows(self, k, self->mod.n, self->m, 0, first_unseen * q);

    for (size_t maker = first_unseen; maker < makers; maker++) {
        size_t end = (maker + 1) * q;
        for (size_t i = maker * q; i < end; i += self->batch) {
            size_t count = min_size(self->batch, end - i);
            team_receive(workers, TO_NEXT, self->m + i, count);
            if (block - maker < self->reach) team_send(workers, TO_NEXT, self->m + i, count);
            add_rows(self, k, self->mod.n, self->m, i, i + count);
        }
    }
}

/* Makes m[i] for each of a lower block's own columns, which turns that column to zero. A tuned kernel takes two
 * rows at once. A batch is sent as soon as its last m is known, before that row is added. */
static void make_reduction_rows(const pshs *self, size_t k) {
    const modulus *mod = &self->mod;
    const kernel rows = *mod->base.rows;
    const word *n = mod->n;
    word *m = self->m + k;
    word *t = self->columns;
    size_t q = self->q;
    dword outgoing = 0;
    for (size_t first = 0; first < q; first += self->batch) {
        size_t last = min_size(first + self->batch, q);
        for (size_t j = first; j < last;) {
            bool takes_two = j + 1 < last && kernel_is_tuned(&rows);
            size_t rows_now = takes_two ? 2 : 1;
            word low = t[j] * mod->n0;
            m[j] = low;
            if (takes_two) m[j + 1] = modulus_m(mod, t[j + 1] + high_word((dword)low * n[0] + t[j]), n[1], low);
            if (self->reach && j + rows_now == last) team_send(mod->base.how.team, TO_NEXT, m + first, last - first);
            if (takes_two)
                outgoing += rows.addmul_2(t + j, n, low, n - 1, m[j + 1], q - j);
            else
                outgoing += rows.addmul_1(t + j, n, low, q - j);
            j += rows_now;
        }
    }
    add_two_words(t + q, outgoing);
}

static void run_block(const pshs *self, size_t block, const word *b) {
    team *workers = self->mod.base.how.team;
    size_t q = self->q;
    word *outgoing = self->columns + q;
    word carry[CARRY_WORDS] = {outgoing[0], outgoing[1]}; /* a team of one hands the carry to itself */
    words_zero(self->columns, q + CARRY_WORDS);

    add_product_rows(self, block * q, b);
    add_earlier_reduction_rows(self, block);
    if (block) {
        if (workers->size > 1) team_receive(workers, TO_NEXT, carry, CARRY_WORDS);
        words_add_carry(self->columns, q + CARRY_WORDS, (dword)carry[1] << WORD_BITS | carry[0]);
    }
    if (block < self->lower_blocks)
        make_reduction_rows(self, block * q);
    else
        words_copy(self->my_blocks + (block - self->lower_blocks) / (size_t)workers->size * q, self->columns, q);

    if (block + 1 == 2 * self->lower_blocks)
        self->my_blocks[self->share - 1] = outgoing[0];
    else if (workers->size > 1)
        team_send(workers, TO_NEXT, outgoing, CARRY_WORDS);
}

/* Every worker ends with the whole result, which the next product needs. */
static void join_blocks(const pshs *self, element *r) {
    const modulus *mod = &self->mod;
    team *workers = mod->base.how.team;
    size_t p = (size_t)workers->size;
    team_gather(workers, self->gathered, self->my_blocks, self->share);
    for (size_t upper = 0; upper < self->lower_blocks; upper++) {
        const word *share = self->gathered + (self->lower_blocks + upper) % p * self->share;
        words_copy(mod->t + upper * self->q, share + upper / p * self->q, self->q);
        mod->t[mod->s] = share[self->share - 1]; /* only the last block has a top word, and it comes last */
    }
    modulus_final_subtraction(mod, r, mod->t);
}

static void pshs_multiply(context *ctx, element *r, const element *a, const element *b) {
    const pshs *self = (pshs *)ctx;
    team *workers = ctx->how.team;
    words_copy(self->a, a, self->mod.s);
    for (size_t block = (size_t)workers->rank; block < 2 * self->lower_blocks; block += (size_t)workers->size)
        run_block(self, block, b);
    profile_switch(workers->account, MERGING);
    join_blocks(self, r);
    profile_switch(workers->account, COMPUTING);
}

const engine pshs_engine = {.name = "pshs",
                            .summary = "parallel separated hybrid scanning: blocks of columns dealt round a ring",
                            .style = SPMD,
                            MONTGOMERY_ENGINE(pshs, pshs_prepare, pshs_multiply)};
