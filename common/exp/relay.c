/* Right-to-left windows on two threads, for products that are too short to split.
 *
 * The leader does nothing but square. Where a window of the exponent starts, it hands that power of the base to the
 * helper, who multiplies it into the bucket for the window's value, 1 or 3. So all the multiplications but the last
 * three run beside the squarings (after Yen and Laih). The helper works in a context of its own. */
#include <stdatomic.h>

#include "engine/thresholds.h"
#include "exp/exp.h"
#include "team/jitter.h"
#include "team/waiter.h"

enum { SLOTS = 8 }; /* powers that the leader may be ahead by */

typedef struct {
    _Alignas(CACHE_SPAN) _Atomic size_t value;
} counter;

typedef struct {
    counter handed, taken; /* windows so far */
    context *ctx;
    recipe helpers_recipe;
    number n, base, exponent;
    element *square, *slots[SLOTS];
    word *r;
    bool done;
} relay;

static size_t await(team *self, counter *watched, size_t wanted) {
    waiter wait = waiter_for(self->account, WAITING);
    size_t seen = 0;
    while ((seen = atomic_load_explicit(&watched->value, memory_order_acquire)) < wanted) waiter_pause(&wait);
    waiter_done(&wait);
    return seen;
}

static void announce(team *self, counter *target, size_t value) {
    if (self->jitter) jitter_pause(&self->jitter);
    atomic_store_explicit(&target->value, value, memory_order_release);
}

/* The first window that starts at or above bit `from`. At least `bits` if there is none. */
static size_t next_window(number exponent, size_t from, size_t bits) {
    while (from < bits && !number_bit(exponent, from)) from++;
    return from;
}

static void square_and_hand_over(team *self, relay *job) {
    context *ctx = job->ctx;
    number exponent = job->exponent;
    size_t bits = number_bits(exponent);
    context_import(ctx, job->square, job->base);
    size_t squarings = 0;
    size_t room = SLOTS;
    size_t count = 0;
    for (size_t at = next_window(exponent, 0, bits); at < bits; at = next_window(exponent, at + 2, bits)) {
        if (count == room) room = await(self, &job->taken, count + 1 - SLOTS) + SLOTS;
        for (; squarings < at; squarings++) context_square(ctx, job->square, job->square);
        context_copy(ctx, job->slots[count % SLOTS], job->square);
        announce(self, &job->handed, ++count);
    }
}

/* ones *= threes^3 */
static void join_buckets(context *ctx, running_product *ones, const running_product *threes) {
    if (!threes->started) return;
    running_multiply(ctx, ones, threes->value);
    context_square(ctx, threes->value, threes->value);
    running_multiply(ctx, ones, threes->value);
}

static void take_and_multiply(team *self, relay *job) {
    number exponent = job->exponent;
    size_t bits = number_bits(exponent);
    context *ctx = context_open(&job->helpers_recipe, job->n);
    running_product ones = {0};
    running_product threes = {0};
    if (ctx) {
        ones.value = context_element(ctx);
        threes.value = context_element(ctx);
    }
    if (ones.value && threes.value) {
        size_t count = 0;
        for (size_t at = next_window(exponent, 0, bits); at < bits; at = next_window(exponent, at + 2, bits)) {
            await(self, &job->handed, count + 1);
            running_multiply(ctx, number_bit(exponent, at + 1) ? &threes : &ones, job->slots[count % SLOTS]);
            announce(self, &job->taken, ++count);
        }
        join_buckets(ctx, &ones, &threes);
        context_export(ctx, job->r, ones.value);
        job->done = true;
    } else {
        announce(self, &job->taken, bits); /* so that the leader never waits for room */
    }
    context_close(ctx);
}

static void run_my_side(team *self, void *argument) {
    relay *job = argument;
    if (team_leads(self))
        square_and_hand_over(self, job);
    else
        take_and_multiply(self, job);
    team_barrier(self);
}

static void start(void *argument) {
    relay *job = argument;
    context *ctx = job->ctx;
    if (!ctx->helpers.leader) {
        job->done = power_by_window(ctx, job->r, job->base, job->exponent);
        return;
    }
    job->square = context_element(ctx);
    for (size_t i = 0; i < SLOTS; i++) job->slots[i] = context_element(ctx);
    if (context_ready(ctx)) standing_team_do(&ctx->helpers, run_my_side, job);
}

bool spare_thread_pays(const context *ctx, number exponent) {
    if (!ctx->chosen.has_spare_thread || ctx->how.exp != EXP_WINDOW) return false;
    size_t ones = 0;
    for (size_t j = 0; j < exponent.length && ones < LEAST_RELAYED_ONES; j++)
        ones += (size_t)__builtin_popcountll(exponent.words[j]);
    return ones >= LEAST_RELAYED_ONES;
}

bool power_with_spare_thread(context *ctx, word *r, number base, number exponent) {
    team solo = team_solo();
    relay job = {.ctx = ctx, .helpers_recipe = ctx->how, .n = ctx->n, .base = base, .exponent = exponent};
    job.helpers_recipe.team = &solo;
    job.r = pool_words(&ctx->memory, ctx->n.length);
    if (!context_ready(ctx)) return false;
    standing_team_host(ctx, 2, start, &job);
    if (job.done) words_copy(r, job.r, ctx->n.length);
    return job.done;
}
