/* Tests whether a number is prime: first by trial division, and then by rounds of Miller and Rabin. */
#include "exp/exp.h"
#include "prime/prime.h"

enum { TRIAL_PRIMES = 171 /* those below 2^10 */, ROUNDS = 40, LONG_ROUNDS = 20, LONG_BITS = 4096 };

void small_primes_make(small_primes *table, size_t count) {
    uint8_t composite[SMALL_PRIME_LIMIT / 16] = {0};            /* a bit for each odd number */
    size_t limit = min_size(SMALL_PRIME_LIMIT, 12 * count + 4); /* the k-th odd prime here is below 12k */
    for (size_t p = 3, filled = 0; filled < count; p += 2) {
        if (composite[p / 16] >> p / 2 % 8 & 1) continue;
        table->at[filled++] = (uint16_t)p;
        for (size_t multiple = p * p; multiple < limit; multiple += 2 * p)
            composite[multiple / 16] |= (uint8_t)(1 << multiple / 2 % 8);
    }
}

void team_random(team *workers, random_source *draw, word *r, size_t length) {
    if (team_leads(workers)) draw(r, length * sizeof *r);
    team_broadcast(workers, r, length * sizeof *r);
}

typedef struct {
    context *ctx;
    number base;
    bool passes;
} round_of_test;

/* With n - 1 = odd_part * 2^twos, n passes if base^odd_part is 1, or if it or one of its next twos - 1 squares is -1.
 */
static void run_round(void *argument) {
    round_of_test *round = argument;
    context *ctx = round->ctx;
    size_t s = ctx->n.length;
    word *minus_one = pool_words(&ctx->memory, s);
    word *odd_part = pool_words(&ctx->memory, s);
    word *plain = pool_words(&ctx->memory, s);
    element *x = context_element(ctx);
    number base = context_reduce(ctx, round->base);
    words_copy(minus_one, ctx->n.words, s);
    minus_one[0]--;
    size_t twos = 1;
    while (!number_bit(ctx->n, twos)) twos++;
    words_shift_right(odd_part, minus_one + twos / WORD_BITS, s - twos / WORD_BITS, twos % WORD_BITS);

    need_memory(context_power(ctx, plain, base, number_of(odd_part, s)));
    round->passes = !base.length || number_is_one(number_of(plain, s)) || !words_compare(plain, minus_one, s);
    if (!round->passes && twos > 1) context_import(ctx, x, number_of(plain, s));
    while (!round->passes && --twos) {
        context_square(ctx, x, x);
        context_export(ctx, plain, x);
        round->passes = !words_compare(plain, minus_one, s);
    }
    need_memory(context_ready(ctx));
}

bool miller_rabin(const recipe *how, number n, number base) {
    recipe sized = *how;
    sized.products = number_bits(n);
    round_of_test round = {.ctx = context_open(&sized, n), .base = base};
    need_memory(round.ctx != NULL);
    context_host(round.ctx, run_round, &round);
    context_close(round.ctx);
    return round.passes;
}

/* Returns true if small primes settle it. */
static bool by_trial_division(number n, bool *is_prime) {
    word small = n.length == 1 ? n.words[0] : WORD_MAX;
    *is_prime = small == 2;
    if (!number_bit(n, 0) || small == 1) return true;
    small_primes table;
    small_primes_make(&table, TRIAL_PRIMES);
    for (size_t i = 0; i < TRIAL_PRIMES; i++) {
        *is_prime = (word)table.at[i] * table.at[i] > small;
        if (*is_prime || !number_mod_word(n, table.at[i])) return true;
    }
    return false;
}

bool prime_test(const recipe *how, number n, random_source *draw) {
    bool is_prime = false;
    if (by_trial_division(n, &is_prime)) return is_prime;
    pool memory = {0};
    size_t length = n.length + 64 / WORD_BITS; /* so that the base is as good as uniform once it is reduced */
    word *base = pool_words(&memory, length);
    is_prime = true;
    for (int left = number_bits(n) > LONG_BITS ? LONG_ROUNDS : ROUNDS; left && is_prime; left--) {
        team_random(how->team, draw, base, length);
        is_prime = miller_rabin(how, n, number_of(base, length));
    }
    pool_free(&memory);
    return is_prime;
}
