/* Every engine against GMP. The first bytes choose the recipe, and the rest are the operands. */
#include <assert.h>
#include <gmp.h>

#include "exp/exp.h"
#include "forking.h"
#include "fuzz.h"
#include "thread_team.h"

enum {
    ENGINE,
    THREADS,
    CEILING,
    EXP,
    METHOD,
    BLOCK,
    BATCH,
    EXPONENT,
    X_SHARE,
    N_SHARE,
    HEADER,
    MOST = 4096 / sizeof(word) + 1
};

typedef struct {
    recipe how;
    number x, y, exponent, n;
    mpz_t product, power;
} trial;

static const engine *engine_at(size_t index) {
    const engine *const *tables[] = {common_engines, openmp_engines};
    for (size_t table = 0;; table = !table)
        for (const engine *const *entry = tables[table]; *entry; entry++)
            if (!index--) return *entry;
}

static number take(word *r, mpz_t z, const uint8_t *bytes, size_t count) {
    memcpy(r, bytes, count);
    mpz_init(z);
    mpz_import(z, count, -1, 1, 0, 0, bytes);
    return number_of(r, MOST);
}

static void expect(const word *r, size_t length, const mpz_t wanted) {
    word expected[MOST] = {0};
    mpz_export(expected, NULL, -1, sizeof(word), 0, 0, wanted);
    assert(!words_compare(r, expected, length));
}

static void compute(team *workers, void *argument) {
    const trial *given = argument;
    recipe how = given->how;
    how.team = workers;
    word r[MOST];
    bool done = modular_multiply(&how, r, given->x, given->y, given->n);
    expect(r, given->n.length, given->product);
    done &= modular_power(&how, r, given->x, given->exponent, given->n);
    expect(r, given->n.length, given->power);
    assert(done);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size <= HEADER || size > 4096) return 0;
    const uint8_t *bytes = data + HEADER;
    size_t n_bytes = 1 + (size - HEADER - 1) * data[N_SHARE] / 255;
    /* Bit by bit, a long product would take the time of a hundred other inputs. */
    if (!strncmp(engine_at(data[ENGINE])->name, "radix2", 6)) n_bytes = min_size(n_bytes, 128);
    size_t x_bytes = (size - HEADER) * data[X_SHARE] / 255;
    word words[4][MOST] = {0};
    uint8_t exponent_bytes[16] = {data[EXPONENT] % 32};
    /* Only auto treats a long exponent differently, and it is quick enough for one. */
    if (engine_at(data[ENGINE])->choose && data[EXPONENT] >= 224)
        memcpy(exponent_bytes, bytes, min_size(sizeof exponent_bytes, size - HEADER));
    mpz_t z[4];
    trial given = {.how = {.engine = engine_at(data[ENGINE]),
                           .threads = 1 + data[THREADS] % 4,
                           .ceiling = (isa)(data[CEILING] % ISA_COUNT),
                           .exp = (exp_method)(data[EXP] % EXP_METHOD_COUNT),
                           .method = (method)(data[METHOD] % METHOD_COUNT),
                           .block = data[BLOCK] % 16,
                           .batch = data[BATCH] % 16},
                   .x = take(words[0], z[0], data + size - x_bytes, x_bytes),
                   .y = take(words[1], z[1], bytes, size - HEADER - x_bytes),
                   .exponent = take(words[3], z[3], exponent_bytes, sizeof exponent_bytes)};
    take(words[2], z[2], bytes, n_bytes);
    words[2][0] |= 1;
    mpz_setbit(z[2], 0);
    given.n = number_of(words[2], MOST);
    mpz_inits(given.product, given.power, NULL);
    mpz_mul(given.product, z[0], z[1]);
    mpz_mod(given.product, given.product, z[2]);
    mpz_powm(given.power, z[0], z[3], z[2]);

    team solo = team_solo();
    if (given.how.engine->style == SPMD)
        thread_team_run(engine_most_workers(given.how.engine, given.how.threads), compute, &given);
    else
        compute(&solo, &given);
    mpz_clears(z[0], z[1], z[2], z[3], given.product, given.power, NULL);
    return 0;
}
