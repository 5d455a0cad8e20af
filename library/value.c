/* Values that stay in their engine's form.
 *
 * An SPMD engine's form depends on its team, which lasts for one call. So there a value is a plain residue, and each
 * call converts it on the way in and on the way out. */
#include "mont_context.h"

/* What the values' context expects. It repays McLaughlin's set-up up to about a million bits, where that takes seconds.
 */
enum { CHAIN_PRODUCTS = 16384 };

struct mont_value {
    pool memory;
    const mont_context *owner;
    word *words; /* an element of owner->for_values, or else a plain residue */
};

/* r = a * b, or if b is NULL, a squared so many times. */
typedef struct {
    context *ctx;
    word *r;
    const word *a, *b;
    uint64_t times;
} chain;

typedef struct {
    context *ctx;
    word *r;
    number x;
} conversion;

static void import_number(void *argument) {
    const conversion *task = argument;
    context_import(task->ctx, task->r, task->x);
}

static void export_element(void *argument) {
    const chain *task = argument;
    context_export(task->ctx, task->r, task->a);
}

static void run_chain(void *argument) {
    const chain *task = argument;
    if (task->b) {
        context_multiply(task->ctx, task->r, task->a, task->b);
        return;
    }
    if (!task->times) context_copy(task->ctx, task->r, task->a);
    for (uint64_t i = 0; i < task->times; i++) context_square(task->ctx, task->r, i ? task->r : task->a);
}

static void convert_and_run_chain(void *argument) {
    const chain *plain = argument;
    context *ctx = plain->ctx;
    element *x = context_element(ctx);
    element *y = plain->b ? context_element(ctx) : NULL;
    if (!context_ready(ctx)) return;
    context_import(ctx, x, number_of(plain->a, ctx->n.length));
    if (y) context_import(ctx, y, number_of(plain->b, ctx->n.length));
    run_chain(&(chain){ctx, x, x, y, plain->times});
    context_export(ctx, plain->r, x);
}

static bool run_plain_chain(context *ctx, word *r, void *argument) {
    chain in_context = *(const chain *)argument;
    in_context.ctx = ctx;
    in_context.r = r;
    context_host(ctx, convert_and_run_chain, &in_context);
    return context_ready(ctx);
}

static mont_status calculate(mont_context *self, chain task) {
    task.ctx = self->for_values;
    if (task.ctx) {
        context_host(task.ctx, run_chain, &task);
        return MONT_OK;
    }
    size_t products = task.times < CHAIN_PRODUCTS ? (size_t)task.times : CHAIN_PRODUCTS;
    if (!run_in_new_contexts(self, products, run_plain_chain, &task)) return MONT_NO_MEMORY;
    words_copy(task.r, self->result, self->n.length);
    return MONT_OK;
}

static bool belongs_to(const mont_context *self, const mont_value *value) { return value && value->owner == self; }

mont_status mont_value_create(mont_context *self, mont_value **made) {
    if (made) *made = NULL;
    if (!self || !made) return MONT_BAD_ARGUMENT;
    if (self->kept && !self->for_values) {
        recipe how = self->how;
        how.products = CHAIN_PRODUCTS;
        self->for_values = context_open(&how, self->n);
        if (!self->for_values) return MONT_NO_MEMORY;
    }
    pool memory = {0};
    mont_value *value = pool_bytes(&memory, sizeof *value);
    /* In every engine's form, zero is all zeros. */
    word *words = pool_words(&memory, self->for_values ? self->for_values->element_words : self->n.length);
    if (!value || !words) {
        pool_free(&memory);
        return MONT_NO_MEMORY;
    }
    *value = (mont_value){memory, self, words};
    *made = value;
    return MONT_OK;
}

void mont_value_destroy(mont_value *value) {
    if (!value) return;
    pool memory = value->memory;
    pool_free(&memory);
}

mont_status mont_load(mont_context *self, mont_value *r, const uint64_t *a) {
    if (!belongs_to(self, r) || !a) return MONT_BAD_ARGUMENT;
    number x = copy_in(self->x, a, self->length);
    if (number_compare(x, self->n) >= 0) {
        pool memory = {0};
        word *scratch = pool_words(&memory, number_divide_scratch(x.length, self->n.length));
        if (!scratch) return MONT_NO_MEMORY;
        number_divide(kernel_select(self->how.ceiling), NULL, self->x, x, self->n, scratch);
        pool_free(&memory);
        x = number_of(self->x, self->n.length);
    }
    if (self->for_values)
        context_host(self->for_values, import_number, &(conversion){self->for_values, r->words, x});
    else
        number_store(r->words, self->n.length, x);
    return MONT_OK;
}

mont_status mont_store(mont_context *self, uint64_t *r, const mont_value *a) {
    if (!r || !belongs_to(self, a)) return MONT_BAD_ARGUMENT;
    if (self->for_values)
        context_host(self->for_values, export_element, &(chain){self->for_values, self->result, .a = a->words});
    else
        words_copy(self->result, a->words, self->n.length);
    return hand_out(self, r, true);
}

mont_status mont_multiply(mont_context *self, mont_value *r, const mont_value *a, const mont_value *b) {
    if (!belongs_to(self, r) || !belongs_to(self, a) || !belongs_to(self, b)) return MONT_BAD_ARGUMENT;
    return calculate(self, (chain){.r = r->words, .a = a->words, .b = b->words});
}

mont_status mont_square(mont_context *self, mont_value *r, const mont_value *a, uint64_t times) {
    if (!belongs_to(self, r) || !belongs_to(self, a)) return MONT_BAD_ARGUMENT;
    return calculate(self, (chain){.r = r->words, .a = a->words, .times = times});
}
