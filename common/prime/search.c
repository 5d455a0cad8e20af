/* Sieves a window of odd numbers, and deals the survivors out to the workers, lowest first. */
#include "prime/prime.h"

enum { WINDOW = 4096 };

typedef struct {
    const prime_search *search;
    word *x; /* the window holds x, x + 2, x + 4, ... */
    size_t length, table_count;
    word *candidate, *base;
    small_primes table;
    bool struck[WINDOW];
} searcher;

/* Strikes the candidates that leave `unwanted` when divided by the odd prime p. */
static void strike(searcher *self, word p, word unwanted) {
    word short_by = (unwanted + p - number_mod_word(number_of(self->x, self->length), p)) % p;
    for (word i = (short_by + short_by % 2 * p) / 2; i < WINDOW; i += p) self->struck[i] = true;
}

static void sieve(searcher *self) {
    memset(self->struck, 0, sizeof self->struck);
    number x = number_of(self->x, self->length);
    for (size_t i = 0; i < self->table_count && (x.length != 1 || self->table.at[i] < x.words[0]); i++)
        strike(self, self->table.at[i], 0);
    if (self->search->exponent) strike(self, self->search->exponent, 1);
}

static number candidate_at(const searcher *self, size_t index) {
    words_copy(self->candidate, self->x, self->length);
    words_add_carry(self->candidate, self->length, (dword)2 * index);
    return number_of(self->candidate, self->length);
}

/* A random candidate that is composite almost never passes a round, and the longer it is the less often. */
static int confirming_rounds(size_t bits) { return bits >= 1536 ? 4 : bits >= 512 ? 8 : 28; }

static bool confirm(const searcher *self, size_t index, bool *is_prime) {
    const prime_search *search = self->search;
    team *workers = search->workers;
    number n = candidate_at(self, index);
    *is_prime = true;
    for (int left = search->draw ? confirming_rounds(number_bits(n)) : 0; left > 0 && *is_prime;
         left -= workers->size) {
        bool passes = true;
        if (!team_random(workers, search->draw, self->base, (size_t)workers->size * self->length)) return false;
        number base = number_of(self->base + (size_t)workers->rank * self->length, self->length);
        if (!team_agree(workers, miller_rabin(search->alone, n, base, &passes))) return false;
        *is_prime = team_agree(workers, passes);
    }
    return true;
}

/* Sets *found to the first prime's index, or to WINDOW if the window has none. */
static bool search_window(const searcher *self, size_t *found) {
    const prime_search *search = self->search;
    team *workers = search->workers;
    const word two = 2;
    for (size_t next = 0; next < WINDOW;) {
        size_t mine = WINDOW;
        for (int dealt = 0; next < WINDOW && dealt < workers->size; next++)
            if (!self->struck[next] && dealt++ == workers->rank) mine = next;
        bool passes = false;
        bool working =
            mine == WINDOW || miller_rabin(search->alone, candidate_at(self, mine), number_of(&two, 1), &passes);
        if (!team_agree(workers, working)) return false;
        if (search->progress && team_leads(workers)) search->progress();
        *found = WINDOW - (size_t)team_allreduce_max(workers, passes ? WINDOW - mine : 0);
        if (*found == WINDOW) continue;
        if (!confirm(self, *found, &passes)) return false;
        if (passes) return true;
        next = *found + 1;
    }
    *found = WINDOW;
    return true;
}

bool prime_next(const prime_search *search, word *x, size_t length) {
    pool memory = {0};
    searcher self = {.search = search, .x = x, .length = length, .candidate = pool_words(&memory, length)};
    self.base = pool_words(&memory, (size_t)search->workers->size * length);
    /* One more prime pays while dividing by it costs less than the share of a test that it saves. */
    size_t bits = number_bits(number_of(x, length));
    self.table_count = search->without_table ? 0 : min_size(SMALL_PRIME_COUNT, min_size(bits, 4096) * bits / 256 + 4);
    small_primes_make(&self.table, self.table_count);

    bool working = team_agree(search->workers, !memory.failed);
    x[0] |= 1;
    for (size_t found = WINDOW; working && found == WINDOW;) {
        sieve(&self);
        working = search_window(&self, &found);
        words_add_carry(x, length, (dword)2 * found);
    }
    pool_free(&memory);
    return working;
}
