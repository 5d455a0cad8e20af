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
    if (short_by % 2) short_by += p; /* the candidates are 2 apart */
    for (word i = short_by / 2; i < WINDOW; i += p) self->struck[i] = true;
}

static void sieve(searcher *self) {
    memset(self->struck, 0, sizeof self->struck);
    number x = number_of(self->x, self->length);
    for (size_t i = 0; i < self->table_count; i++) {
        if (x.length == 1 && self->table.at[i] >= x.words[0]) break; /* a prime must not strike itself */
        strike(self, self->table.at[i], 0);
    }
    if (self->search->exponent) strike(self, self->search->exponent, 1);
}

static number candidate_at(const searcher *self, size_t index) {
    words_copy(self->candidate, self->x, self->length);
    words_add_carry(self->candidate, self->length, (dword)2 * index);
    return number_of(self->candidate, self->length);
}

/* A random candidate that is composite almost never passes a round, and the longer it is the less often. */
static int confirming_rounds(size_t bits) {
    if (bits >= 1536) return 4;
    if (bits >= 512) return 8;
    return 28;
}

/* Each worker takes a random base of its own. */
static bool is_confirmed(const searcher *self, size_t index) {
    const prime_search *search = self->search;
    team *workers = search->workers;
    if (!search->draw) return true;
    number n = candidate_at(self, index);
    for (int left = confirming_rounds(number_bits(n)); left > 0; left -= workers->size) {
        team_random(workers, search->draw, self->base, (size_t)workers->size * self->length);
        number base = number_of(self->base + (size_t)workers->rank * self->length, self->length);
        if (!team_agree(workers, miller_rabin(search->alone, n, base))) return false;
    }
    return true;
}

/* Returns the first prime's index, or WINDOW if the window has none. */
static size_t search_window(const searcher *self) {
    const prime_search *search = self->search;
    team *workers = search->workers;
    const word two = 2;
    for (size_t next = 0; next < WINDOW;) {
        size_t mine = WINDOW;
        for (int dealt = 0; next < WINDOW && dealt < workers->size; next++) {
            if (self->struck[next]) continue;
            if (dealt == workers->rank) mine = next;
            dealt++;
        }
        bool passes = mine < WINDOW && miller_rabin(search->alone, candidate_at(self, mine), number_of(&two, 1));
        if (search->progress && team_leads(workers)) search->progress();
        /* The lowest index that passes is the furthest from the window's end. */
        size_t first = WINDOW - (size_t)team_allreduce_max(workers, passes ? WINDOW - mine : 0);
        if (first == WINDOW) continue;
        if (is_confirmed(self, first)) return first;
        next = first + 1;
    }
    return WINDOW;
}

void prime_next(const prime_search *search, word *x, size_t length) {
    pool memory = {0};
    searcher self = {.search = search, .x = x, .length = length, .candidate = pool_words(&memory, length)};
    self.base = pool_words(&memory, (size_t)search->workers->size * length);
    /* One more prime pays while dividing by it costs less than the share of a test that it saves. */
    size_t bits = number_bits(number_of(x, length));
    self.table_count = search->without_table ? 0 : min_size(SMALL_PRIME_COUNT, min_size(bits, 4096) * bits / 256 + 4);
    small_primes_make(&self.table, self.table_count);

    x[0] |= 1;
    for (size_t index = WINDOW; index == WINDOW;) {
        sieve(&self);
        index = search_window(&self);
        words_add_carry(x, length, (dword)2 * index);
    }
    pool_free(&memory);
}
