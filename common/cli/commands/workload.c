#include "cli/commands/workload.h"

#include "exp/exp.h"

static bool open_chain(workload *job) {
    context *ctx = job->ctx = context_open(&job->how, job->given.n);
    if (!ctx) return false;
    job->a = context_element(ctx);
    job->b = context_element(ctx);
    job->x = context_element(ctx);
    if (!context_ready(ctx)) return false;
    context_import(ctx, job->a, job->given.x);
    context_import(ctx, job->b, job->given.y);
    job->report = ctx->report;
    return context_ready(ctx);
}

bool workload_open(workload *job, const options *chosen, const recipe *how, pool *memory) {
    *job = (workload){.op = chosen->op, .how = *how, .given = operands_make(chosen, memory)};
    job->answer = pool_words(memory, job->given.n.length);
    if (!team_agree(how->team, !memory->failed)) return false;
    if (job->op == OP_MUL) return open_chain(job);
    const word short_exponent = 2; /* one whole exponentiation may be too long to spend on warming up */
    return modular_power(how, job->answer, job->given.x, number_of(&short_exponent, 1), job->given.n, NULL);
}

static void run_chain(void *argument) {
    workload *job = argument;
    for (uint64_t i = 0; i < job->chain_length; i++) context_multiply(job->ctx, job->x, i ? job->x : job->a, job->b);
}

bool workload_run(workload *job, uint64_t iterations) {
    if (job->op == OP_MUL) {
        job->chain_length = iterations;
        context_host(job->ctx, run_chain, job);
        return true;
    }
    for (uint64_t i = 0; i < iterations; i++)
        if (!modular_power(&job->how, job->answer, job->given.x, job->given.y, job->given.n, &job->report))
            return false;
    return true;
}

uint64_t workload_result(workload *job) {
    if (job->op == OP_MUL) context_export(job->ctx, job->answer, job->x);
    return digest_of(number_of(job->answer, job->given.n.length));
}

void workload_close(workload *job) { context_close(job->ctx); }
