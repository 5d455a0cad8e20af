/* Bipartite multiplication (Kaihara and Takagi): two workers, and one exchange a product. This file is montbench's own
 * `bipartite`, and it uses nothing but montbench_engine.h, which explains every name.
 *
 * Let B = 2^w. Cut b into its low h words and its high k words. Then a*b / B^h = a*low / B^h + a*high.
 *
 *   worker 0: a*low / B^h, by h of Montgomery's rows,         low_part
 *       which clear words from below
 *   worker 1: a*high, whose words are cleared from above:     high_part, fold
 *       word s+1+i is swapped for a multiple of B^(s+1+i) mod N, from a table
 *   both: exchange the parts, and add them                    multiply
 *   both: two more of Montgomery's rows leave s words         join_parts
 *
 * The authors cut b in half, as the default does: omp_pfios bench --alg bipartite --threads 2 --parameter cut=50
 *
 * So the element of x is x * B^(h+2) mod N. It is below B^s, but not always below N. */
#include <montbench_engine.h>
#include <string.h>

/* An element has two zero words below its s words and one above, so that a row may start or end one word outside. */
enum { BELOW = 2, ABOVE = 1 };

typedef struct {
    mb_context *ctx;
    mb_row *row;
    mb_row2 *row2;
    size_t s, h, k;
    bool has_low, has_high; /* a worker that is alone has both parts */
    mb_word *n;             /* with zeros round it, as in an element */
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

/* t[0..2) = x */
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
    size_t h = (size_t)((s * mb_parameter_value(ctx, "cut") + 50) / 100);
    *self = (state){ctx, mb_row_kernel(ctx), mb_row2_kernel(ctx), s, h, .k = s - h};
    self->has_low = mb_worker(ctx) == 0;
    self->has_high = mb_worker(ctx) == mb_workers(ctx) - 1;
    self->n = memcpy(words(ctx, BELOW + s + ABOVE) + BELOW, n, s * sizeof *n);
    mb_word inverse = n[0]; /* right in its lowest 3 bits, and each step doubles that */
    for (int step = 0; step < 5; step++) inverse *= 2 - n[0] * inverse;
    self->n0 = 0 - inverse;
    self->entries = self->has_high && self->k ? least(self->k - 1, (size_t)mb_parameter_value(ctx, "entries")) : 0;
    self->table = words(ctx, self->entries * s);
    self->t = words(ctx, 2 * s + 3);
    self->parts = words(ctx, 2 * (s + 2));
    self->one = words(ctx, BELOW + s + ABOVE);
    self->one[BELOW] = 1;
    fill_table(self);
    mb_set_element_words(ctx, BELOW + s + ABOVE);
    mb_reserve(ctx, 0, s + 2);
    return self;
}

/* a * b[0..h) / B^h mod N, in s + 2 words. Each row adds the multiple of N that clears the lowest word. */
static const mb_word *low_part(const state *self, const mb_word *a, const mb_word *b) {
    size_t s = self->s;
    mb_word *t = memset(self->t, 0, (s + 2) * sizeof *t);
    for (size_t i = 0; i < self->h; i++, t++) {
        mb_word m = (t[0] + a[0] * b[i]) * self->n0;
        store_two(t + s, self->row2(t, a, b[i], self->n, m, s) + t[s]);
    }
    t[s + 1] = 0;
    return t;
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

/* a * b[0..k) mod N, in s + 2 words. */
static const mb_word *high_part(const state *self, const mb_word *a, const mb_word *b) {
    size_t s = self->s;
    size_t k = self->k;
    mb_word *t = memset(self->t, 0, (s + 2) * sizeof *t);
    if (k % 2) t[s] = self->row(t, a, b[0], s);
    for (size_t i = k % 2; i < k; i += 2) /* the second row is one word higher, which a - 1 stands for */
        store_two(t + i + s, self->row2(t + i, a, b[i], a - 1, b[i + 1], s) + (mb_double_word)a[s - 1] * b[i + 1]);

    size_t excess = k ? k - 1 : 0; /* the words above the lowest s + 1 */
    for (; excess > self->entries; excess -= self->entries - 1) fold(self, t + excess - self->entries, self->entries);
    fold(self, t, excess);
    return t;
}

/* r = the sum of the two parts, over B^2. The two words that this clears are the zeros below the element. */
static void join_parts(const state *self, mb_word *r) {
    size_t s = self->s;
    const mb_word *n = self->n;
    mb_add(r, self->parts, self->parts + s + 2, s + 2);
    mb_word m0 = r[0] * self->n0;
    mb_word m1 = (r[1] + high_word((mb_double_word)m0 * n[0] + r[0]) + m0 * n[1]) * self->n0;
    mb_double_word lower = self->row2(r, n, m0, n - 1, m1, s) + r[s];
    mb_double_word upper = (mb_double_word)n[s - 1] * m1 + (mb_word)lower;
    r[s] = (mb_word)upper;
    store_two(r + s + 1, (mb_double_word)r[s + 1] + high_word(lower) + high_word(upper));
    /* The result exceeds N by very little, so only an N just below B^s lets it overflow. */
    if (r[s + 2]) r[s + 2] -= mb_subtract(r + BELOW, r + BELOW, n, s);
}

static void multiply(void *engine, mb_word *r, const mb_word *a, const mb_word *b) {
    const state *self = engine;
    size_t length = self->s + 2;
    a += BELOW;
    b += BELOW;
    mb_gather(self->ctx, self->parts, self->has_low ? low_part(self, a, b) : high_part(self, a, b + self->h), length);
    if (self->has_low && self->has_high)
        memcpy(self->parts + length, high_part(self, a, b + self->h), length * sizeof *r);
    join_parts(self, r);
}

static void to_element(void *engine, mb_word *r, const mb_word *x) {
    const state *self = engine;
    size_t shift = self->h + 2;
    memset(self->t, 0, shift * sizeof *x);
    memcpy(self->t + shift, x, self->s * sizeof *x);
    memset(r, 0, (BELOW + self->s + ABOVE) * sizeof *r);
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
