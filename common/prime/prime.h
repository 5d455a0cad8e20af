/* Testing and finding primes. Running out of memory ends the program: see base/fatal.h. */
#pragma once

#include "base/fatal.h"
#include "engine/engine.h"

/* Fills a buffer with unpredictable bytes. Only the leader calls it. */
typedef void random_source(void *buffer, size_t bytes);

/* The odd primes below SMALL_PRIME_LIMIT, in order. */
enum { SMALL_PRIME_LIMIT = 1 << 16, SMALL_PRIME_COUNT = 6541 };
typedef struct small_primes {
    uint16_t at[SMALL_PRIME_COUNT];
} small_primes;
void small_primes_make(small_primes *table, size_t count);

/* r[0..length) = the same random words on every worker. */
void team_random(team *workers, random_source *draw, word *r, size_t length);

/* Says whether n passes one round of Miller and Rabin's test, for an odd n above 3. A base of 0, 1 or -1 modulo n
 * proves nothing, and passes.
 */
bool miller_rabin(const recipe *how, number n, number base);

/* Says whether n is prime, by trial division and then rounds on random bases. It calls any composite prime with
 * probability below 2^-40, and up to 4,096 bits, below 2^-80. */
bool prime_test(const recipe *how, number n, random_source *draw);

/* A search in which each worker of a team tests candidates of its own, on a team of one. */
typedef struct prime_search {
    const recipe *alone;
    team *workers;
    bool without_table;  /* test every odd number, instead of sieving by small primes first */
    word exponent;       /* if not 0, a prime that must not divide p - 1 */
    random_source *draw; /* if not NULL, confirm on random bases what passes to base 2 */
    void (*progress)(void);
} prime_search;

/* Raises x[0..length), which is at least 5, to the first probable prime from there on. It needs room to grow. */
void prime_next(const prime_search *search, word *x, size_t length);
