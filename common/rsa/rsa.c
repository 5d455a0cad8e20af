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

enum { FACTOR_WORDS = 64 / WORD_BITS }; /* of the random factor in a blinded exponent */

/* Blinding: the key's exponent and the caller's number never meet in an exponentiation, so its time tells little of
 * either. For a random r, let u = x * r^(e-1). Then (u*r)^(d-1) * u = x^d, which needs no inverse of r. */
typedef struct {
    word *u, *base;      /* the base is u * r */
    const word *factors; /* FACTOR_WORDS for each of two exponents */
} blinding;

/* r[0..n.length) = a * b mod n, where both have n.length words. r may be either. */
static bool multiply_mod(const rsa_job *job, word *r, const word *a, const word *b, pool *memory) {
    const kernel *rows = kernel_select(job->how->ceiling);
    size_t s = job->key->n.length;
    word *product = pool_words(memory, 2 * s);
    word *scratch = pool_words(memory, number_divide_scratch(2 * s, s));
    if (!team_agree(team_of(job), !memory->failed)) return false;
    number_multiply(rows, product, (number){a, s}, (number){b, s});
    number_divide(rows, NULL, r, number_of(product, 2 * s), job->key->n, scratch);
    return true;
}

static bool blind(const rsa_job *job, blinding *made, number x, pool *memory) {
    const rsa_key *key = job->key;
    size_t s = key->n.length;
    size_t drawn = s + (size_t)2 * FACTOR_WORDS;
    word *r = pool_words(memory, drawn);
    word *e_less_one = pool_words(memory, key->e.length);
    *made = (blinding){pool_words(memory, s), pool_words(memory, s), NULL};
    if (!team_agree(team_of(job), !memory->failed) || !team_random(team_of(job), job->draw, r, drawn)) return false;
    made->factors = r + s;
    words_keep_bits(r, s, number_bits(key->n) - 1);
    number_store(e_less_one, key->e.length, key->e);
    e_less_one[0]--; /* e is odd */
    number_store(made->base, s, x);
    bool raised = modular_power(job->how, made->u, number_of(r, s), number_of(e_less_one, key->e.length), key->n);
    return team_agree(team_of(job), raised) && multiply_mod(job, made->u, made->u, made->base, memory) &&
           multiply_mod(job, made->base, made->u, r, memory);
}

static void subtract_one(word *x) {
    while (!(*x++)--) {}
}

/* r = base^(d-1) mod m, where base^(period-1) is 1. The exponent gains a random multiple of period - 1. */
static bool power_blindly(const rsa_job *job, word *r, number base, number d, number m, number period,
                          const word *factor, pool *memory) {
    size_t length = max_size(d.length, period.length + FACTOR_WORDS) + 1;
    word *exponent = pool_words(memory, length);
    word *addend = pool_words(memory, length);
    if (!team_agree(job->how->team, !memory->failed)) return false;
    word multiplier[FACTOR_WORDS];
    words_copy(multiplier, factor, FACTOR_WORDS);
    multiplier[FACTOR_WORDS - 1] |= (word)1 << (WORD_BITS - 1);
    number_store(addend, length, period);
    subtract_one(addend);
    number_multiply(kernel_select(job->how->ceiling), exponent, (number){addend, period.length},
                    (number){multiplier, FACTOR_WORDS});
    number_store(addend, length, d);
    words_add(exponent, exponent, addend, length);
    subtract_one(exponent);
    return modular_power(job->how, r, base, number_of(exponent, length), m);
}

/* Without the factors, e * d - 1 is the only multiple of the group's order that is known. */
static bool power_whole(const rsa_job *job, word *r, number x, const word *factor, pool *memory) {
    const rsa_key *key = job->key;
    size_t length = key->e.length + key->d.length;
    word *period = pool_words(memory, length);
    if (!team_agree(team_of(job), !memory->failed)) return false;
    number_multiply(kernel_select(job->how->ceiling), period, key->e, key->d);
    return power_blindly(job, r, x, key->d, key->n, number_of(period, length), factor, memory);
}

/* x^(d-1) mod p, then the same mod q, each in `length` words. */
static bool power_halves(const rsa_job *job, word *halves, size_t length, number x, const word *factors, pool *memory) {
    const rsa_key *key = job->key;
    team *pair = job->halves && job->halves->size > 1 ? job->halves : NULL;
    word *own = pair ? pool_words(memory, length) : NULL;
    bool working = true;
    for (size_t half = 0; half < 2 && working; half++) {
        number prime = half ? key->q : key->p;
        if (!pair || (size_t)pair->rank == half)
            working = power_blindly(job, pair ? own : halves + half * length, x, half ? key->dq : key->dp, prime, prime,
                                    factors + half * FACTOR_WORDS, memory);
    }
    if (!pair) return working;
    if (!team_agree(pair, working && own) || !team_reserve(pair, (traffic){.gather = length})) return false;
    team_gather(pair, halves, own, length);
    return true;
}

/* Garner's formula: r = m2 + q * ((m1 - m2) / q mod p). */
static bool power_by_crt(const rsa_job *job, word *r, number x, const word *factors, pool *memory) {
    const rsa_key *key = job->key;
    const kernel *rows = kernel_select(job->how->ceiling);
    size_t length = max_size(key->p.length, key->q.length);
    word *halves = pool_words(memory, length * max_size(2, (size_t)team_of(job)->size));
    word *reduced = pool_words(memory, length);
    word *product = pool_words(memory, 2 * length);
    word *scratch = pool_words(memory, number_divide_scratch(2 * length, length));
    if (!team_agree(team_of(job), !memory->failed) || !power_halves(job, halves, length, x, factors, memory))
        return false;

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
    blinding blinds;
    if (!blind(job, &blinds, x, memory)) return RSA_NO_MEMORY;
    bool has_halves = !job->without_crt && key->p.length;
    bool working =
        (has_halves ? power_by_crt : power_whole)(job, result, number_of(blinds.base, s), blinds.factors, memory);
    working = team_agree(team_of(job), working) && multiply_mod(job, result, result, blinds.u, memory);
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
