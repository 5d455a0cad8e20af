#include "rsa/rsa.h"

#include "exp/exp.h"

void rsa_open(rsa_job *job) {
    const rsa_provider *provider = job->how->engine->rsa;
    job->engines_key = provider ? provider->open(job->key, job->without_crt) : NULL;
    need_memory(!provider || job->engines_key);
}

void rsa_close(rsa_job *job) {
    if (job->engines_key) job->how->engine->rsa->close(job->engines_key);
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
static void multiply_mod(const rsa_job *job, word *r, const word *a, const word *b, pool *memory) {
    const kernel *rows = kernel_select(job->how->ceiling);
    size_t s = job->key->n.length;
    word *product = pool_words(memory, 2 * s);
    word *scratch = pool_words(memory, number_divide_scratch(2 * s, s));
    number_multiply(rows, product, (number){a, s}, (number){b, s});
    number_divide(rows, NULL, r, number_of(product, 2 * s), job->key->n, scratch);
}

static void blind(const rsa_job *job, blinding *made, number x, pool *memory) {
    const rsa_key *key = job->key;
    size_t s = key->n.length;
    size_t drawn = s + (size_t)2 * FACTOR_WORDS;
    word *r = pool_words(memory, drawn);
    word *e_less_one = pool_words(memory, key->e.length);
    *made = (blinding){pool_words(memory, s), pool_words(memory, s), NULL};
    team_random(team_of(job), job->draw, r, drawn);
    made->factors = r + s;
    words_keep_bits(r, s, number_bits(key->n) - 1);
    number_store(e_less_one, key->e.length, key->e);
    e_less_one[0]--; /* e is odd */
    number_store(made->base, s, x);
    need_memory(modular_power(job->how, made->u, number_of(r, s), number_of(e_less_one, key->e.length), key->n));
    multiply_mod(job, made->u, made->u, made->base, memory);
    multiply_mod(job, made->base, made->u, r, memory);
}

/* x must not be 0. */
static void subtract_one(word *x) {
    for (; *x == 0; x++) *x = WORD_MAX;
    *x -= 1;
}

/* r = base^(d-1) mod m, where base^(period-1) is 1. The exponent gains a random multiple of period - 1. */
static void power_blindly(const rsa_job *job, word *r, number base, number d, number m, number period,
                          const word *factor, pool *memory) {
    size_t length = max_size(d.length, period.length + FACTOR_WORDS) + 1;
    word *exponent = pool_words(memory, length);
    word *addend = pool_words(memory, length);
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
    need_memory(modular_power(job->how, r, base, number_of(exponent, length), m));
}

/* Without the factors, e * d - 1 is the only multiple of the group's order that is known. */
static void power_whole(const rsa_job *job, word *r, number x, const word *factor, pool *memory) {
    const rsa_key *key = job->key;
    size_t length = key->e.length + key->d.length;
    word *period = pool_words(memory, length);
    number_multiply(kernel_select(job->how->ceiling), period, key->e, key->d);
    power_blindly(job, r, x, key->d, key->n, number_of(period, length), factor, memory);
}

/* x^(d-1) mod p, then the same mod q, each in `length` words. */
static void power_halves(const rsa_job *job, word *halves, size_t length, number x, const word *factors, pool *memory) {
    const rsa_key *key = job->key;
    team *pair = job->halves && job->halves->size > 1 ? job->halves : NULL;
    for (size_t half = 0; half < 2; half++) {
        number prime = half ? key->q : key->p;
        if (!pair || (size_t)pair->rank == half)
            power_blindly(job, halves + half * length, x, half ? key->dq : key->dp, prime, prime,
                          factors + half * FACTOR_WORDS, memory);
    }
    if (!pair) return;
    word *mine = pool_words(memory, length);
    words_copy(mine, halves + (size_t)pair->rank * length, length);
    need_memory(team_reserve(pair, (traffic){.gather = length}));
    team_gather(pair, halves, mine, length);
}

/* Garner's formula: r = m2 + q * ((m1 - m2) / q mod p). */
static void power_by_crt(const rsa_job *job, word *r, number x, const word *factors, pool *memory) {
    const rsa_key *key = job->key;
    const kernel *rows = kernel_select(job->how->ceiling);
    size_t length = max_size(key->p.length, key->q.length);
    word *halves = pool_words(memory, length * max_size(2, (size_t)team_of(job)->size));
    word *reduced = pool_words(memory, length);
    word *product = pool_words(memory, 2 * length);
    word *scratch = pool_words(memory, number_divide_scratch(2 * length, length));
    power_halves(job, halves, length, x, factors, memory);

    size_t s = key->p.length;
    number m2 = number_of(halves + length, key->q.length);
    number_divide(rows, NULL, reduced, m2, key->p, scratch);
    if (words_sub(reduced, halves, reduced, s)) words_add(reduced, reduced, key->p.words, s);
    number_multiply(rows, product, (number){reduced, s}, key->q_inverse);
    number_divide(rows, NULL, reduced, number_of(product, s + key->q_inverse.length), key->p, scratch);
    number_multiply(rows, product, (number){reduced, s}, key->q);
    word carry = words_add(product, product, m2.words, m2.length);
    words_add_carry(product + m2.length, s + key->q.length - m2.length, carry);
    words_copy(r, product, key->n.length);
}

static bool apply_private(const rsa_job *job, word *r, number x) {
    const rsa_key *key = job->key;
    size_t s = key->n.length;
    pool memory = {0};
    word *result = pool_words(&memory, s);
    word *undone = pool_words(&memory, s);
    blinding blinds;
    blind(job, &blinds, x, &memory);
    if (!job->without_crt && key->p.length)
        power_by_crt(job, result, number_of(blinds.base, s), blinds.factors, &memory);
    else
        power_whole(job, result, number_of(blinds.base, s), blinds.factors, &memory);
    multiply_mod(job, result, result, blinds.u, &memory);

    /* One wrong half would give away a factor of n. */
    need_memory(modular_power(job->how, undone, number_of(result, s), key->e, key->n));
    bool is_right = !number_compare(number_of(undone, s), x);
    if (is_right) words_copy(r, result, s);
    pool_free(&memory);
    return is_right;
}

bool rsa_apply(const rsa_job *job, bool private_key, word *r, number x) {
    const rsa_key *key = job->key;
    if (job->engines_key) return job->how->engine->rsa->apply(job->engines_key, private_key, r, key->n.length, x);
    if (private_key) return apply_private(job, r, x);
    need_memory(modular_power(job->how, r, x, key->e, key->n));
    return true;
}
