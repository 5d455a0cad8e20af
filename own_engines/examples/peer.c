/* Another library as a peer: GMP's constant-time exponentiation. Its spec needs libs = "-lgmp".
 * An element is its residue. montbench_engine.h explains every name. */
#include <gmp.h>
#include <montbench_engine.h>
#include <string.h>

typedef struct {
    size_t s;
    mpz_t n, x, y;
} state;

static void from_words(mpz_t z, const mb_word *x, size_t words) { mpz_import(z, words, -1, sizeof *x, 0, 0, x); }

static void to_words(mb_word *r, size_t words, const mpz_t z) {
    memset(r, 0, words * sizeof *r);
    mpz_export(r, NULL, -1, sizeof *r, 0, 0, z);
}

static void *prepare(mb_context *ctx, const mb_word *n, size_t s) {
    state *self = mb_allocate(ctx, sizeof *self);
    self->s = s;
    mpz_inits(self->n, self->x, self->y, NULL);
    from_words(self->n, n, s);
    return self;
}

static void multiply(void *engine, mb_word *r, const mb_word *a, const mb_word *b) {
    state *self = engine;
    from_words(self->x, a, self->s);
    from_words(self->y, b, self->s);
    mpz_mul(self->x, self->x, self->y);
    mpz_mod(self->x, self->x, self->n);
    to_words(r, self->s, self->x);
}

static void power(void *engine, mb_word *r, const mb_word *base, const mb_word *exponent, size_t exponent_words) {
    state *self = engine;
    from_words(self->x, base, self->s);
    from_words(self->y, exponent, exponent_words);
    mpz_powm_sec(self->x, self->x, self->y, self->n);
    to_words(r, self->s, self->x);
}

static void release(void *engine) {
    state *self = engine;
    mpz_clears(self->n, self->x, self->y, NULL);
}

const mb_engine montbench_engine = {
    .version = MB_ENGINE_VERSION,
    .prepare = prepare,
    .multiply = multiply,
    .power = power,
    .release = release,
};
