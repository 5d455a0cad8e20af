/* Bipartite multiplication (Kaihara and Takagi): two workers, and one exchange a product. This file is montbench's own
 * `bipartite`, and it uses nothing but montbench_engine.h, which explains every name.
 *
 * Let B = 2^w. Cut b into its low h words, one middle word and its high k words. Then
 *     a*b / B^h = a*low / B^h + a*middle + a*high * B.
 *  - Worker 0 divides a*low by B^h as Montgomery does, which clears words from below.
 *  - Worker 1 clears a*high * B from above. It swaps word s+1+i for a multiple of B^(s+1+i) mod N, from a table.
 *  - While their two parts cross, each works out a*middle.
 * Both add up the three, and two more of Montgomery's rows bring the sum back to s words.
 *
 * So the element of x is x * B^(h+2) mod N. It is below B^s, but not always below N. */
#include <montbench_engine.h>
#include <string.h>

/* An element has two zero words below its s words, so that a row may start one word early. */
enum { BELOW = 2 };

typedef struct {
    mb_context *ctx;
    mb_row *row;
    mb_row2 *row2;
    size_t s, h, k;
    bool has_low, has_high; /* a worker that is alone has both parts */
    mb_word *n;             /* with a zero word on either side */
    mb_word n0;             /* -1/N mod B */
    mb_word *table;         /* entry i has the s words of B^(s+1+i) mod N */
    size_t entries;
    mb_word *t;     /* scratch */
    mb_word *parts; /* s + 2 words from each worker */
    mb_word *one;   /* the number 1, laid out as an element */
} state;

static size_t least(size_t a, size_t b) { return a < b ? a : b; }
static mb_word *words(mb_context *ctx, size_t count) { return mb_allocate(ctx, count * sizeof(mb_word)); }
static mb_word high_word(mb_double_word x) { return (mb_word)(x >> MB_WORD_BITS); }

static mb_double_word load_two(const mb_word *t) { return (mb_double_word)t[1] << MB_WORD_BITS | t[0]; }

static void store_two(mb_word *t, mb_double_word x) {
    t[0] = (mb_word)x;
    t[1] = high_word(x);
}

static void fill_table(const state *self) {
    size_t s = self->s;
    self->t[s + 1] = 1;
    for (mb_word *entry = self->table; entry < self->table + self->entries * s; entry += s) {
        mb_remainder(self->ctx, entry, self->t, s + 2);
        memcpy(self->t + 1, entry, s * sizeof *entry);
        self->t[s + 1] = 0;
    }
}

static void *prepare(mb_context *ctx, const mb_word *n, size_t s) {
    state *self = mb_allocate(ctx, sizeof *self);
    size_t h = (size_t)((s - 1) * mb_parameter_value(ctx, "cut") / 100);
    *self = (state){ctx, mb_row_kernel(ctx), mb_row2_kernel(ctx), s, h, .k = s - 1 - h};
    self->has_low = mb_worker(ctx) == 0;
    self->has_high = mb_worker(ctx) == mb_workers(ctx) - 1;
    self->n = memcpy(words(ctx, BELOW + s + 1) + BELOW, n, s * sizeof *n);
    mb_word inverse = n[0]; /* right in its lowest 3 bits, and each step doubles that */
    for (int step = 0; step < 5; step++) inverse *= 2 - n[0] * inverse;
    self->n0 = 0 - inverse;
    self->entries = self->has_high ? least(self->k, (size_t)mb_parameter_value(ctx, "entries")) : 0;
    self->table = words(ctx, self->entries * s);
    self->t = words(ctx, 2 * s + 3);
    self->parts = words(ctx, 2 * (s + 2));
    self->one = words(ctx, BELOW + s);
    self->one[BELOW] = 1;
    fill_table(self);
    mb_set_element_words(ctx, BELOW + s);
    mb_reserve(ctx, 0, s + 2);
    return self;
}

/* a * b[0..h) / B^h mod N, in s + 2 words. Each row adds the multiple of N that clears the lowest word. */
static mb_word *low_part(const state *self, const mb_word *a, const mb_word *b) {
    size_t s = self->s;
    mb_word *t = memset(self->t, 0, (s + 2) * sizeof *t);
    for (size_t i = 0; i < self->h; i++, t++) {
        mb_word m = (t[0] + a[0] * b[i]) * self->n0;
        store_two(t + s, self->row2(t, a, b[i], self->n, m, s) + t[s]);
    }
    t[s + 1] = 0;
    return t;
}

/* t[0..s+2) = t[0..s) + x * (u + v*B), where x has a zero below it. Reading from x - 1 moves the second row up. */
static void add_two_rows(const state *self, mb_word *t, const mb_word *x, mb_word u, mb_word v) {
    size_t s = self->s;
    store_two(t + s, self->row2(t, x, u, x - 1, v, s) + (mb_double_word)x[s - 1] * v);
}

/* t[0..s+2) = t[0..s+1+count) mod N, not fully reduced. No row waits for another, as those of a division would. */
static void fold(const state *self, mb_word *t, size_t count) {
    size_t s = self->s;
    const mb_word *top = t + s + 1;
    const mb_word *entry = self->table;
    mb_double_word carry = t[s];
    for (; count >= 2; count -= 2, top += 2, entry += 2 * s)
        carry += self->row2(t, entry, top[0], entry + s, top[1], s);
    if (count) carry += self->row(t, entry, top[0], s);
    store_two(t + s, carry);
}

/* a * b[0..k) * B mod N, in s + 2 words. */
static mb_word *high_part(const state *self, const mb_word *a, const mb_word *b) {
    size_t s = self->s;
    size_t k = self->k;
    mb_word *t = memset(self->t, 0, (s + 2) * sizeof *t);
    if (k % 2) t[1 + s] = self->row(t + 1, a, b[0], s);
    for (size_t i = k % 2; i < k; i += 2) add_two_rows(self, t + 1 + i, a, b[i], b[i + 1]);

    size_t excess = k; /* the words above the lowest s + 1 */
    for (; excess > self->entries; excess -= self->entries - 1) fold(self, t + excess - self->entries, self->entries);
    fold(self, t, excess);
    return t;
}

/* Divides r[0..s+2) by B^2, in place: the two words that this clears are the zeros below an element. */
static void finish_element(const state *self, mb_word *r) {
    size_t s = self->s;
    const mb_word *n = self->n;
    mb_word m0 = r[0] * self->n0;
    mb_word m1 = (r[1] + high_word((mb_double_word)m0 * n[0] + r[0]) + m0 * n[1]) * self->n0;
    mb_double_word top = load_two(r + s);
    add_two_rows(self, r, n, m0, m1);
    store_two(r + s, load_two(r + s) + top);
    /* The result exceeds N by very little, so only an N just below B^s lets it overflow. */
    if (load_two(r + s) < top) mb_subtract(r + BELOW, r + BELOW, n, s);
}

static void multiply(void *engine, mb_word *r, const mb_word *a, const mb_word *b) {
    const state *self = engine;
    size_t length = self->s + 2;
    a += BELOW;
    const mb_word *low = b + BELOW;
    const mb_word *middle = low + self->h;
    mb_word *others = self->parts + (self->has_low ? length : 0);
    if (self->has_low && self->has_high) memcpy(others, high_part(self, a, middle + 1), length * sizeof *r);
    mb_word *own = self->has_low ? low_part(self, a, low) : high_part(self, a, middle + 1);

    mb_gather_start(self->ctx, self->parts, own, length);
    store_two(own + self->s, load_two(own + self->s) + self->row(own, a, *middle, self->s));
    mb_gather_finish(self->ctx);
    mb_add(r, own, others, length);
    finish_element(self, r);
}

static void to_element(void *engine, mb_word *r, const mb_word *x) {
    const state *self = engine;
    size_t shift = self->h + 2;
    memset(self->t, 0, shift * sizeof *x);
    memcpy(self->t + shift, x, self->s * sizeof *x);
    memset(r, 0, (BELOW + self->s) * sizeof *r);
    mb_remainder(self->ctx, r + BELOW, self->t, shift + self->s);
}

/* A product with the number 1 divides by B^(h+2). */
static void to_residue(void *engine, mb_word *r, const mb_word *a) {
    const state *self = engine;
    multiply(engine, self->t, a, self->one);
    mb_remainder(self->ctx, r, self->t + BELOW, self->s);
}

static bool takes_workers(int workers) { return workers <= 2; }

static const mb_parameter parameters[] = {
    {"cut", .preset = 50, .least = 0, .most = 100},      /* worker 0's share of b, in percent */
    {"entries", .preset = 64, .least = 2, .most = 4096}, /* of the table. A longer excess is folded in several steps */
    {0},
};

const mb_engine montbench_engine = {
    .version = MB_ENGINE_VERSION,
    .uses_team = true,
    .prepare = prepare,
    .multiply = multiply,
    .to_element = to_element,
    .to_residue = to_residue,
    .takes_workers = takes_workers,
    .growth = 2,
    .parameters = parameters,
};
