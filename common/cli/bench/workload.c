#include "cli/bench/workload.h"

#include "cli/commands/commands.h"
#include "exp/exp.h"

enum { PRODUCTS_OF_A_CHAIN = 2048 }; /* what an engine is told to expect: about as many as in RSA */

static void open_chain(workload *job) {
    job->how.products = PRODUCTS_OF_A_CHAIN;
    context *ctx = context_open(&job->how, job->given.n);
    need_memory(ctx != NULL);
    job->ctx = ctx;
    job->a = context_element(ctx);
    job->b = context_element(ctx);
    job->x = context_element(ctx);
    /* Converting A and the answer would cost a long operand more than the sample itself. */
    if (ctx->how.engine->takes_plain_factor)
        plain_import(ctx, job->a, job->given.x);
    else
        context_import(ctx, job->a, job->given.x);
    context_import(ctx, job->b, job->given.y);
    job->report = ctx->report;
    need_memory(context_ready(ctx));
}

/* One whole exponentiation may be too long to spend on warming up. */
static void warm_up(workload *job, number n, number exponent) {
    const word two = 2;
    job->how.products = number_bits(exponent);
    context *ctx = context_open(&job->how, n);
    need_memory(ctx && context_calculate(ctx, true, job->answer, job->given.x, number_of(&two, 1)));
    job->report = context_power_report(ctx, exponent);
    context_close(ctx);
}

static prime_search search_of(const workload *job, const recipe *alone) {
    return (prime_search){.alone = alone, .workers = job->workers, .without_table = job->chosen->no_table};
}

static void open_rsa(workload *job, pool *memory) {
    const options *chosen = job->chosen;
    team solo = team_solo();
    recipe alone = {.engine = common_engines[0], .ceiling = job->how.ceiling, .team = &solo};
    word *const starts[2] = {operands_prime_start(chosen, 0, memory), operands_prime_start(chosen, 1, memory)};
    word *block = pool_words(memory, job->answer_length);
    if (!rsa_key_from(&job->key, search_of(job, &alone), starts, (size_t)chosen->bits, memory))
        fatal("this --seed and these skips give no RSA key. Choose others");

    number_store(block, job->answer_length, job->given.x);
    if (chosen->split == SPLIT_BLOCKS) words_add_carry(block, job->answer_length, (unsigned)job->workers->rank);
    job->given.x = number_of(block, job->answer_length);
    job->rsa = rsa_job_for(chosen, &job->key, &job->how, job->workers);
    bool by_halves = uses_private_key(chosen) && !chosen->no_crt;
    rsa_open(&job->rsa);
    if (by_halves)
        warm_up(job, job->key.p, job->key.dp);
    else
        warm_up(job, job->key.n, uses_private_key(chosen) ? job->key.d : job->key.e);
    if (chosen->split == SPLIT_BLOCKS) job->report.workers_used = job->workers->size;
    if (chosen->split == SPLIT_HALVES && by_halves && job->workers->size > 1) job->report.workers_used = 2;
}

void workload_open(workload *job, const options *chosen, const recipe *how, team *workers, pool *memory) {
    *job = (workload){.chosen = chosen, .how = *how, .workers = workers, .given = operands_make(chosen, memory)};
    job->answer_length = job->given.n.length;
    if (chosen->op == OP_PRIME) job->answer_length++; /* the next prime may be a word longer */
    job->answer = pool_words(memory, job->answer_length);
    if (chosen->op == OP_MUL) {
        open_chain(job);
    } else if (chosen->op == OP_EXP) {
        warm_up(job, job->given.n, job->given.y);
    } else if (chosen->op == OP_PRIME) {
        warm_up(job, job->given.n, job->given.n);
        if (workers->size > 1) job->report.workers_used = workers->size;
    } else {
        open_rsa(job, memory);
    }
}

static void run_chain(void *argument) {
    const workload *job = argument;
    context *ctx = job->ctx;
    profile *account = ctx->how.team->account;
    for (uint64_t i = 0; i < job->chain_length; i++) {
        profile_product(account);
        context_multiply(ctx, job->x, i ? job->x : job->a, job->b);
    }
}

static void run_once(workload *job) {
    if (job->chosen->op == OP_EXP) {
        need_memory(modular_power(&job->how, job->answer, job->given.x, job->given.y, job->given.n));
    } else if (job->chosen->op == OP_PRIME) {
        prime_search search = search_of(job, &job->how);
        number_store(job->answer, job->answer_length, job->given.n);
        prime_next(&search, job->answer, job->answer_length);
    } else if (!rsa_apply(&job->rsa, uses_private_key(job->chosen), job->answer, job->given.x)) {
        job->failed_its_check = true;
    }
}

__attribute__((noinline)) void workload_run(workload *job, uint64_t iterations) {
    if (job->chosen->op == OP_MUL) {
        job->chain_length = iterations;
        context_host(job->ctx, run_chain, job);
    } else {
        for (uint64_t i = 0; i < iterations; i++) run_once(job);
    }
}

uint64_t workload_result(workload *job) {
    if (job->chosen->op == OP_MUL) {
        if (job->ctx->how.engine->takes_plain_factor)
            plain_export(job->ctx, job->answer, job->x);
        else
            context_export(job->ctx, job->answer, job->x);
    }
    uint64_t digest = digest_of(number_of(job->answer, job->answer_length));
    if (!is_rsa_operation(job->chosen->op) || job->chosen->split != SPLIT_BLOCKS) return digest;
    uint64_t sum = 0; /* each worker had a block of its own, so their digests are added up */
    for (int t = 0; t < job->workers->size; t++)
        sum = (sum + team_allreduce_max(job->workers, t == job->workers->rank ? digest : 0)) % DIGEST_MODULUS;
    return sum;
}

void workload_close(workload *job) {
    context_close(job->ctx);
    rsa_close(&job->rsa);
}
