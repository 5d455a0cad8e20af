/* Contexts, and the calls on plain numbers. */
#include "mont.h"

#include "exp/exp.h"
#include "mont_context.h"
#include "thread_team.h"

enum { MOST_WORDS = MAX_BITS / 64, MOST_THREADS = 1024 };

enum {
    LONG_EXPONENT_BITS = 256, /* from here, a set-up for the exponent at hand repays itself */
    KEPT_PRODUCTS = 64,       /* that the kept context expects: enough to repay a table, but not a long gcd */
};

extern const engine auto_engine;

static const engine *engine_named(const char *name) {
    if (!name || !strcmp(name, auto_engine.name)) return &auto_engine;
    const engine *const *entry = common_engines;
    while (*entry && strcmp(name, (*entry)->name) != 0) entry++;
    return *entry;
}

static bool prepare(mont_context *self, const uint64_t *n) {
    word *own_n = pool_words(&self->memory, self->length);
    self->x = pool_words(&self->memory, self->length);
    self->y = pool_words(&self->memory, self->length);
    self->result = pool_words(&self->memory, self->length);
    if (self->memory.failed) return false;
    self->n = copy_in(own_n, n, self->length);
    if (self->how.engine->style == SPMD) return true;
    self->kept = context_open(&self->how, self->n);
    if (!self->kept) return false;
    self->work[0] = context_element(self->kept);
    self->work[1] = context_element(self->kept);
    return context_ready(self->kept);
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
                         .products = KEPT_PRODUCTS,
                         .team = &self->solo,
                         .threads = threads,
                         .cores = thread_team_cpus()};
    if (!prepare(self, n)) {
        mont_destroy(self);
        return MONT_NO_MEMORY;
    }
    *made = self;
    return MONT_OK;
}

void mont_destroy(mont_context *self) {
    if (!self) return;
    context_close(self->kept);
    context_close(self->for_values);
    pool memory = self->memory;
    pool_free(&memory);
}

typedef struct {
    mont_context *owner;
    size_t products;
    team_job *job;
    void *argument;
    bool done;
} request;

static void run_request(team *workers, void *argument) {
    request *asked = argument;
    recipe how = asked->owner->how;
    how.team = workers;
    how.products = asked->products;
    context *ctx = context_open(&how, asked->owner->n);
    word *r = ctx && !team_leads(workers) ? pool_words(&ctx->memory, ctx->n.length) : asked->owner->result;
    bool done = ctx && context_ready(ctx) && asked->job(ctx, r, asked->argument);
    context_close(ctx);
    if (team_leads(workers)) asked->done = done;
}

bool run_in_new_contexts(mont_context *self, size_t products, team_job *job, void *argument) {
    request asked = {self, products, job, argument, false};
    int workers = self->kept ? 1 : engine_most_workers(self->how.engine, self->how.threads);
    if (workers == 1)
        run_request(&self->solo, &asked);
    else
        thread_team_run(workers, run_request, &asked);
    return asked.done;
}

typedef struct {
    mont_context *owner;
    bool is_power;
    number x, y;
} calculation;

static bool calculate(context *ctx, word *r, void *argument) {
    const calculation *task = argument;
    return context_calculate(ctx, task->is_power, r, task->x, task->y);
}

/* It allocates nothing, since that would take as long as a short product does. */
static void multiply_in_kept_context(void *argument) {
    const calculation *task = argument;
    const mont_context *self = task->owner;
    context_plain_product(self->kept, self->result, task->x, task->y, self->work[0], self->work[1]);
}

mont_status mont_mul(mont_context *self, uint64_t *r, const uint64_t *a, const uint64_t *b) {
    if (!self || !r || !a || !b) return MONT_BAD_ARGUMENT;
    calculation task = {self, false, copy_in(self->x, a, self->length), copy_in(self->y, b, self->length)};
    if (!self->kept) return hand_out(self, r, run_in_new_contexts(self, 1, calculate, &task));
    if (number_compare(task.x, self->n) >= 0 || number_compare(task.y, self->n) >= 0)
        return hand_out(self, r, calculate(self->kept, self->result, &task));
    context_host(self->kept, multiply_in_kept_context, &task);
    return hand_out(self, r, true);
}

mont_status mont_exp(mont_context *self, uint64_t *r, const uint64_t *base, const uint64_t *exponent,
                     size_t exponent_words) {
    if (!self || !r || !base || (!exponent && exponent_words) || exponent_words > MOST_WORDS) return MONT_BAD_ARGUMENT;
    pool memory = {0};
    size_t length = exponent_words * WORDS_IN_ONE;
    word *own_exponent = pool_words(&memory, length);
    if (!own_exponent) return MONT_NO_MEMORY;
    calculation task = {self, true, copy_in(self->x, base, self->length), copy_in(own_exponent, exponent, length)};
    size_t products = number_bits(task.y);
    bool done = self->kept && products < LONG_EXPONENT_BITS ? calculate(self->kept, self->result, &task)
                                                            : run_in_new_contexts(self, products, calculate, &task);
    pool_free(&memory);
    return hand_out(self, r, done);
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
