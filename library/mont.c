#include "mont.h"

#include "exp/exp.h"
#include "thread_team.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "64-bit words are read as bytes");
enum { MOST_WORDS = MAX_BITS / 64, MOST_THREADS = 1024, WORDS_IN_ONE = 64 / WORD_BITS };

enum { LONG_EXPONENT_BITS = 256 }; /* from here, a set-up for the exponent at hand repays itself */

extern const engine auto_engine;

struct mont_context {
    pool memory;
    recipe how;
    team solo;
    size_t length; /* of the caller's numbers, in our words */
    number n;
    context *kept; /* prepared once. NULL for an SPMD engine, whose workers each prepare their own in no time */
};

typedef struct {
    mont_context *owner;
    bool is_power, done;
    number x, y;
    word *results; /* one for each worker */
} request;

static const engine *engine_named(const char *name) {
    if (!name || !strcmp(name, auto_engine.name)) return &auto_engine;
    const engine *const *entry = common_engines;
    while (*entry && strcmp(name, (*entry)->name) != 0) entry++;
    return *entry;
}

static number copy_in(pool *memory, const uint64_t *x, size_t length) {
    word *copy = pool_words(memory, length);
    if (copy && length) memcpy(copy, x, length * sizeof(word));
    return number_of(copy, copy ? length : 0);
}

mont_status mont_create(mont_context **made, const uint64_t *n, size_t words, const char *name, int threads) {
    if (made) *made = NULL;
    if (!made || !n || words > MOST_WORDS || threads < 1 || threads > MOST_THREADS) return MONT_BAD_ARGUMENT;
    if (!words || n[0] % 2 == 0) return MONT_BAD_MODULUS;
    const engine *chosen = engine_named(name);
    if (!chosen) return MONT_BAD_ENGINE;

    pool memory = {0};
    mont_context *self = pool_bytes(&memory, sizeof *self);
    if (!self) return MONT_NO_MEMORY;
    *self = (mont_context){.memory = memory, .solo = team_solo(), .length = words * WORDS_IN_ONE};
    self->how = (recipe){.engine = chosen,
                         .ceiling = ISA_COUNT - 1,
                         .team = &self->solo,
                         .threads = threads,
                         .cores = thread_team_cpus()};
    self->n = copy_in(&self->memory, n, self->length);
    if (!self->memory.failed && chosen->style != SPMD) self->kept = context_open(&self->how, self->n);
    if (self->memory.failed || (chosen->style != SPMD && !self->kept)) {
        mont_destroy(self);
        return MONT_NO_MEMORY;
    }
    *made = self;
    return MONT_OK;
}

void mont_destroy(mont_context *self) {
    if (!self) return;
    context_close(self->kept);
    pool memory = self->memory;
    pool_free(&memory);
}

static void run_request(team *workers, void *argument) {
    request *asked = argument;
    const mont_context *self = asked->owner;
    recipe how = self->how;
    how.team = workers;
    how.products = asked->is_power ? number_bits(asked->y) : 0;
    context *kept = how.products < LONG_EXPONENT_BITS ? self->kept : NULL;
    context *ctx = kept ? kept : context_open(&how, self->n);
    word *r = asked->results + (size_t)workers->rank * self->n.length;
    bool done = ctx && context_calculate(ctx, asked->is_power, r, asked->x, asked->y);
    if (!kept) context_close(ctx);
    if (team_leads(workers)) asked->done = done;
}

static mont_status calculate(mont_context *self, bool is_power, uint64_t *r, const uint64_t *x, const uint64_t *y,
                             size_t y_length) {
    pool memory = {0};
    int workers = self->kept ? 1 : engine_most_workers(self->how.engine, self->how.threads);
    request asked = {.owner = self,
                     .is_power = is_power,
                     .x = copy_in(&memory, x, self->length),
                     .y = copy_in(&memory, y, y_length)};
    asked.results = pool_words(&memory, (size_t)workers * self->n.length);
    if (!memory.failed && workers == 1) run_request(&self->solo, &asked);
    if (!memory.failed && workers > 1) thread_team_run(workers, run_request, &asked);
    if (asked.done) {
        memset(r, 0, self->length * sizeof(word));
        memcpy(r, asked.results, self->n.length * sizeof(word));
    }
    pool_free(&memory);
    return asked.done ? MONT_OK : MONT_NO_MEMORY;
}

mont_status mont_mul(mont_context *self, uint64_t *r, const uint64_t *a, const uint64_t *b) {
    return self && r && a && b ? calculate(self, false, r, a, b, self->length) : MONT_BAD_ARGUMENT;
}

mont_status mont_exp(mont_context *self, uint64_t *r, const uint64_t *base, const uint64_t *exponent,
                     size_t exponent_words) {
    if (!self || !r || !base || (!exponent && exponent_words) || exponent_words > MOST_WORDS) return MONT_BAD_ARGUMENT;
    return calculate(self, true, r, base, exponent, exponent_words * WORDS_IN_ONE);
}

const char *mont_strerror(mont_status status) {
    switch (status) {
    case MONT_OK: return "no error";
    case MONT_BAD_ARGUMENT: return "an argument is null or out of range";
    case MONT_BAD_MODULUS: return "the modulus must be odd";
    case MONT_BAD_ENGINE: return "there is no engine of that name";
    case MONT_NO_MEMORY: return "out of memory";
    }
    return "unknown status";
}
