/* A sequential engine: Montgomery multiplication, one word of b at a time. Change `multiply` to try your own idea.
 * With w-bit words and R = 2^(w*s), the element of x is x*R mod N. montbench_engine.h explains every name. */
#include <montbench_engine.h>
#include <string.h>

typedef struct {
    mb_context *ctx;
    const mb_word *n;
    size_t s;
    mb_word n0;  /* -1/N mod 2^w */
    mb_word *t;  /* 2s words of scratch */
    mb_row *row; /* t += x * u, as fast as in montbench's own engines */
} state;

/* Called once for a modulus. */
static void *prepare(mb_context *ctx, const mb_word *n, size_t s) {
    mb_word inverse = n[0]; /* right in its lowest 3 bits, and each step doubles that */
    for (int step = 0; step < 5; step++) inverse *= 2 - n[0] * inverse;
    state *self = mb_allocate(ctx, sizeof *self);
    *self = (state){ctx, n, s, 0 - inverse, mb_allocate(ctx, 2 * s * sizeof *n), mb_row_kernel(ctx)};
    return self;
}

/* r = (t + overflow * R) mod N, which was below 2N. */
static void subtract_if_needed(const state *self, mb_word *r, const mb_word *t, mb_word overflow) {
    mb_word borrow = 0;
    for (size_t j = 0; j < self->s; j++) {
        mb_double_word difference = (mb_double_word)t[j] - self->n[j] - borrow;
        r[j] = (mb_word)difference;
        borrow = (mb_word)(difference >> MB_WORD_BITS) & 1;
    }
    if (borrow > overflow) memcpy(r, t, self->s * sizeof *r);
}

/* r = a*b/R mod N. Step i adds the multiple of N that clears word i, so the result ends in the upper half of t. */
static void multiply(void *engine, mb_word *r, const mb_word *a, const mb_word *b) {
    const state *self = engine;
    size_t s = self->s;
    mb_word *t = self->t;
    mb_word overflow = 0;
    memset(t, 0, s * sizeof *t);
    for (size_t i = 0; i < s; i++) {
        mb_double_word top = (mb_double_word)overflow + self->row(t + i, a, b[i], s);
        top += self->row(t + i, self->n, t[i] * self->n0, s);
        t[i + s] = (mb_word)top;
        overflow = (mb_word)(top >> MB_WORD_BITS);
    }
    subtract_if_needed(self, r, t + s, overflow);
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
    .prepare = prepare,
    .multiply = multiply,
    .to_element = to_element,
    .to_residue = to_residue,
};
