/* A parallel engine, for threads and ranks alike: Montgomery multiplication as three long products, each shared by
 * the team. With R = 2^(w*s): T = a*b, M = T * (-1/N) mod R, and the result is (T + M*N) / R.
 * Every worker runs this code with the same values. montbench_engine.h explains every name. */
#include <montbench_engine.h>
#include <string.h>

typedef struct {
    mb_context *ctx;
    mb_row *row;
    const mb_word *n;
    size_t s, worker, workers;
    size_t share;       /* of a factor's words, for each worker */
    mb_word *inverse;   /* -1/N mod R */
    mb_word *t, *m;     /* 2s + 1 words each */
    mb_word *own, *all; /* partial products of s + share words: this worker's, and everyone's */
} state;

static size_t least(size_t a, size_t b) { return a < b ? a : b; }
static mb_word *words(mb_context *ctx, size_t count) { return mb_allocate(ctx, count * sizeof(mb_word)); }

static void *prepare(mb_context *ctx, const mb_word *n, size_t s) {
    state *self = mb_allocate(ctx, sizeof *self);
    *self =
        (state){ctx, mb_row_kernel(ctx), n, s, .worker = (size_t)mb_worker(ctx), .workers = (size_t)mb_workers(ctx)};
    self->share = (s + self->workers - 1) / self->workers;
    self->inverse = words(ctx, s);
    self->t = words(ctx, 2 * s + 1);
    self->m = words(ctx, 2 * s + 1);
    self->own = words(ctx, s + self->share);
    self->all = words(ctx, self->workers * (s + self->share));
    mb_reserve(ctx, 0, s + self->share);

    /* Each word of the inverse is the one that clears the next word of 1 + inverse * N. */
    mb_word low = n[0];
    for (int step = 0; step < 5; step++) low *= 2 - n[0] * low;
    self->t[0] = 1;
    for (size_t i = 0; i < s; i++) {
        self->inverse[i] = 0 - self->t[i] * low;
        self->row(self->t + i, n, self->inverse[i], s - i);
    }
    return self;
}

/* sum[0..2s] += x*y. Each worker multiplies x by its share of y, and then all add up all the parts. */
static void add_product(const state *self, mb_word *sum, const mb_word *x, const mb_word *y) {
    size_t s = self->s;
    size_t part = s + self->share;
    size_t first = self->worker * self->share;
    memset(self->own, 0, part * sizeof *sum);
    for (size_t i = 0; i < self->share && first + i < s; i++)
        self->own[i + s] = self->row(self->own + i, x, y[first + i], s);
    mb_gather(self->ctx, self->all, self->own, part);

    for (size_t worker = 0, at = 0; at < s; worker++, at += self->share) {
        size_t end = least(at + part, 2 * s);
        mb_word carry = self->row(sum + at, self->all + worker * part, 1, end - at);
        for (size_t j = end; carry && j <= 2 * s; j++) carry = (sum[j] += carry) < carry;
    }
}

static void multiply(void *engine, mb_word *r, const mb_word *a, const mb_word *b) {
    const state *self = engine;
    size_t s = self->s;
    mb_word *t = memset(self->t, 0, (2 * s + 1) * sizeof *t);
    mb_word *m = memset(self->m, 0, (2 * s + 1) * sizeof *m);
    mb_phase(self->ctx, "a * b");
    add_product(self, t, a, b);
    mb_phase(self->ctx, "reduction");
    add_product(self, m, t, self->inverse); /* only its lower half is used, so there is time to be saved here */
    add_product(self, t, m, self->n);
    mb_remainder(self->ctx, r, t + s, s + 1); /* it is below 2N, so this is quick */
}

static void to_element(void *engine, mb_word *r, const mb_word *x) {
    const state *self = engine;
    memset(self->t, 0, self->s * sizeof *x);
    memcpy(self->t + self->s, x, self->s * sizeof *x);
    mb_remainder(self->ctx, r, self->t, 2 * self->s);
}

/* A product with the number 1 divides by R. */
static void to_residue(void *engine, mb_word *r, const mb_word *a) {
    const state *self = engine;
    memset(r, 0, self->s * sizeof *r);
    r[0] = 1;
    multiply(engine, r, a, r);
}

const mb_engine montbench_engine = {
    .version = MB_ENGINE_VERSION,
    .uses_team = true,
    .prepare = prepare,
    .multiply = multiply,
    .to_element = to_element,
    .to_residue = to_residue,
    .growth = 2,
};
