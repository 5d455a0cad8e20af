#include "rsa/rsa.h"

#include "exp/exp.h"

bool rsa_open(rsa_job *job) {
    const rsa_provider *provider = job->how->engine->rsa;
    job->own = provider ? provider->open(job->key, job->without_crt) : NULL;
    return !provider || job->own;
}

void rsa_close(rsa_job *job) {
    if (job->own) job->how->engine->rsa->close(job->own);
}

static team *team_of(const rsa_job *job) { return job->halves ? job->halves : job->how->team; }

/* x^dp mod p, then x^dq mod q, each in `length` words. */
static bool power_halves(const rsa_job *job, word *halves, size_t length, number x, pool *memory) {
    const rsa_key *key = job->key;
    team *pair = job->halves && job->halves->size > 1 ? job->halves : NULL;
    word *own = pair ? pool_words(memory, length) : NULL;
    bool working = !memory->failed;
    for (int half = 0; half < 2 && working; half++)
        if (!pair || pair->rank == half)
            working = modular_power(job->how, pair ? own : halves + (size_t)half * length, x, half ? key->dq : key->dp,
                                    half ? key->q : key->p);
    if (!pair) return working;
    if (!team_agree(pair, working) || !team_reserve(pair, 0, length)) return false;
    team_gather(pair, halves, own, length);
    return true;
}

/* Garner's formula: r = m2 + q * ((m1 - m2) / q mod p). */
static bool power_by_crt(const rsa_job *job, word *r, number x, pool *memory) {
    const rsa_key *key = job->key;
    const kernel *rows = kernel_select(job->how->ceiling);
    size_t length = max_size(key->p.length, key->q.length);
    word *halves = pool_words(memory, length * max_size(2, (size_t)team_of(job)->size));
    word *reduced = pool_words(memory, length);
    word *product = pool_words(memory, 2 * length);
    word *scratch = pool_words(memory, number_divide_scratch(2 * length, length));
    if (!team_agree(team_of(job), !memory->failed) || !power_halves(job, halves, length, x, memory)) return false;

    size_t s = key->p.length;
    number m2 = number_of(halves + length, key->q.length);
    number_divide(rows, NULL, reduced, m2, key->p, scratch);
    if (words_sub(reduced, halves, reduced, s)) words_add(reduced, reduced, key->p.words, s);
    number_multiply(rows, product, (number){reduced, s}, key->q_inverse);
    number_divide(rows, NULL, reduced, number_of(product, s + key->q_inverse.length), key->p, scratch);
    number_multiply(rows, product, (number){reduced, s}, key->q);
    words_add_carry(product + m2.length, s + key->q.length - m2.length,
                    words_add(product, product, m2.words, m2.length));
    words_copy(r, product, key->n.length);
    return true;
}

static rsa_outcome apply_private(const rsa_job *job, word *r, number x, pool *memory) {
    const rsa_key *key = job->key;
    size_t s = key->n.length;
    word *result = pool_words(memory, s);
    word *undone = pool_words(memory, s);
    bool working = team_agree(team_of(job), !memory->failed);
    if (working)
        working = job->without_crt || !key->p.length ? modular_power(job->how, result, x, key->d, key->n)
                                                     : power_by_crt(job, result, x, memory);
    working = working && modular_power(job->how, undone, number_of(result, s), key->e, key->n);
    if (!team_agree(team_of(job), working)) return RSA_NO_MEMORY;
    /* One wrong half would give away a factor of n. */
    if (number_compare(number_of(undone, s), x)) return RSA_WRONG;
    words_copy(r, result, s);
    return RSA_DONE;
}

rsa_outcome rsa_apply(const rsa_job *job, bool private_key, word *r, number x) {
    const rsa_key *key = job->key;
    if (job->own)
        return job->how->engine->rsa->apply(job->own, private_key, r, key->n.length, x) ? RSA_DONE : RSA_WRONG;
    if (!private_key)
        return team_agree(team_of(job), modular_power(job->how, r, x, key->e, key->n)) ? RSA_DONE : RSA_NO_MEMORY;
    pool memory = {0};
    rsa_outcome outcome = apply_private(job, r, x, &memory);
    pool_free(&memory);
    return outcome;
}
