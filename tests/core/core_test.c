/* What eval cannot reach, against GMP: kernels between guard words, division, the inverse, and aliasing.
 * Usage: core_test GROUP, or core_test quota ROOT, or core_test roots ORDER, or core_test formats KERNEL */
#include <gmp.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/machine/system.h"
#include "engine/fft/transform/fft.h"
#include "engine/fft/transform/roots.h"
#include "exp/exp.h"
#include "thread_team.h"

enum { MOST = 48, TRIALS = 20000, GUARD = 0x5a5a5a5a };

static gmp_randstate_t generator;

#define CHECK(condition)                                                                                               \
    do {                                                                                                               \
        if (!(condition)) {                                                                                            \
            fprintf(stderr, "line %d: %s\n", __LINE__, #condition);                                                    \
            exit(1);                                                                                                   \
        }                                                                                                              \
    } while (0)

typedef struct {
    mpz_t z;
    word words[2 * MOST];
    number view;
} sample;

static size_t below(size_t limit) { return gmp_urandomm_ui(generator, limit); }

static void refresh(sample *x) {
    words_zero(x->words, COUNT_OF(x->words));
    mpz_export(x->words, NULL, -1, sizeof(word), 0, 0, x->z);
    x->view = number_of(x->words, COUNT_OF(x->words));
}

/* mpz_rrandomb gives long runs of ones and zeros. */
static void draw(sample *x, size_t bits) {
    (below(3) ? mpz_rrandomb : mpz_urandomb)(x->z, generator, bits);
    refresh(x);
}

static bool equals(const word *words, size_t length, const mpz_t z) {
    mpz_t ours;
    mpz_init(ours);
    mpz_import(ours, length, -1, sizeof(word), 0, 0, words);
    bool same = !mpz_cmp(ours, z);
    mpz_clear(ours);
    return same;
}

static sample a, b, c, n, u, v, wanted;

static void test_rows(const kernel *rows) {
    size_t length = below(MOST);
    draw(&a, length * WORD_BITS);
    draw(&b, length * WORD_BITS);
    draw(&c, length * WORD_BITS);
    draw(&u, WORD_BITS);
    draw(&v, WORD_BITS);
    for (int products = 1; products <= 2; products++) {
        word guarded[MOST + 4] = {GUARD};
        word *t = guarded + 1;
        words_copy(t, c.words, length);
        t[length] = GUARD;
        dword carry = products == 1 ? rows->addmul_1(t, a.words, u.words[0], length)
                                    : rows->addmul_2(t, a.words, u.words[0], b.words, v.words[0], length);
        CHECK(guarded[0] == GUARD && t[length] == GUARD);
        t[length] = (word)carry;
        t[length + 1] = high_word(carry);
        mpz_addmul(c.z, products == 1 ? a.z : b.z, products == 1 ? u.z : v.z); /* c.words stays as drawn */
        CHECK(equals(t, length + 2, c.z));
    }
}

static void test_divide(const kernel *rows) {
    draw(&a, below((size_t)8 * WORD_BITS));
    draw(&n, 1 + below((size_t)4 * WORD_BITS));
    if (!n.view.length) return;
    word quotient[MOST];
    word *scratch = malloc(number_divide_scratch(a.view.length, n.view.length) * sizeof(word));
    number_divide(rows, quotient, a.words, a.view, n.view, scratch);
    free(scratch);
    mpz_tdiv_qr(wanted.z, a.z, a.z, n.z);
    CHECK(equals(quotient, a.view.length, wanted.z) && equals(a.words, n.view.length, a.z));
}

static void test_invert(const kernel *rows) {
    draw(&n, 2 + below((size_t)10 * WORD_BITS));
    draw(&a, below((size_t)10 * WORD_BITS));
    if (mpz_cmp_ui(n.z, 2) < 0) return;
    mpz_mod(a.z, a.z, n.z);
    refresh(&a);
    word *scratch = malloc(number_euclid_scratch(n.view.length) * sizeof(word));
    bool exists = number_invert(rows, a.words, a.view, n.view, scratch);
    free(scratch);
    CHECK(exists == (mpz_invert(wanted.z, a.z, n.z) != 0));
    CHECK(!exists || equals(a.words, n.view.length, wanted.z));
}

/* With r as a, as b and as both, this computes (a * b * a * b * b)^2. */
static void multiply_in_place(team *workers, void *chosen) {
    recipe how = *(const recipe *)chosen;
    how.team = workers;
    context *ctx = context_open(&how, n.view);
    element *x = context_element(ctx);
    element *y = context_element(ctx);
    CHECK(context_ready(ctx));
    context_import(ctx, x, a.view);
    context_import(ctx, y, b.view);
    context_multiply(ctx, x, x, y);
    context_multiply(ctx, y, x, y);
    context_multiply(ctx, x, y, x);
    context_square(ctx, x, x);
    word r[2 * MOST];
    context_export(ctx, r, x);
    context_close(ctx);
    CHECK(equals(r, n.view.length, wanted.z));

    words_copy(r, a.words, n.view.length);
    CHECK(modular_power(&how, r, number_of(r, n.view.length), number_of(r, n.view.length), n.view));
    CHECK(equals(r, n.view.length, c.z));
}

static void test_aliasing(const kernel *rows) {
    size_t bits = 2 + below((size_t)9 * WORD_BITS);
    draw(&n, bits);
    mpz_setbit(n.z, bits - 1);
    mpz_setbit(n.z, 0);
    refresh(&n);
    draw(&a, min_size(bits - 1, 40));
    draw(&b, bits - 1);
    mpz_mul(wanted.z, a.z, b.z);
    mpz_mul(wanted.z, wanted.z, wanted.z);
    mpz_mul(wanted.z, wanted.z, b.z);
    mpz_powm_ui(wanted.z, wanted.z, 2, n.z);
    mpz_powm(c.z, a.z, a.z, n.z);
    for (const engine *const *entry = common_engines; *entry; entry++) {
        recipe how = {.engine = *entry, .ceiling = rows->set, .exp = (exp_method)below(EXP_METHOD_COUNT)};
        CHECK(thread_team_run(engine_most_workers(*entry, (*entry)->style == SPMD ? 1 + (int)below(4) : 1),
                              multiply_in_place, &how));
    }
}

/* About 3,000 of them, each after its turn. */
static int print_roots(uint32_t order) {
    unit_circle circle;
    unit_circle_make(&circle);
    for (uint32_t turn = 0; turn < order; turn += order / 3001 + 1) {
        double parts[2];
        roots_of_unity(&circle, &parts[0], &parts[1], &turn, 1, order);
        printf("%u %a %a\n", turn, parts[0], parts[1]);
    }
    return 0;
}

/* Each length of the transform, its digits' bits and rounds, and the longest modulus that gets it. */
static int print_formats(const char *name, reduction_kind kind) {
    isa set = ISA_PORTABLE;
    while (set + 1 < ISA_COUNT && strcmp(name, isa_names[set]) != 0) set++;
    const fft_kernel *transforms = fft_kernel_select(set);
    for (size_t bits = 1; bits <= MAX_BITS;) {
        digit_format format = fft_format_for(transforms, bits, kind);
        size_t most =
            format.n * format.bits - (kind == BARRETT ? BARRETT_SPARE_DIGITS * format.bits : MCLAUGHLIN_SPARE_BITS);
        if (fft_format_for(transforms, most + 1, kind).n != format.n || most >= MAX_BITS)
            printf("%zu %u %u %zu\n", format.n, format.bits, format.carry_rounds, most);
        bits = most + 1;
    }
    return 0;
}

int main(int argc, char **argv) {
    if (argc == 3 && !strcmp(argv[1], "roots")) return print_roots((uint32_t)strtoul(argv[2], NULL, 10));
    if (argc == 4 && !strcmp(argv[1], "formats"))
        return print_formats(argv[2], strcmp(argv[3], "barrett") ? MCLAUGHLIN : BARRETT);
    if (argc == 3) return printf("%g\n", system_cpu_quota(argv[2])) < 0;
    static const struct {
        const char *name;
        void (*run)(const kernel *rows);
        int trials;
    } groups[] = {{"rows", test_rows, TRIALS},
                  {"divide", test_divide, 5 * TRIALS},
                  {"invert", test_invert, TRIALS},
                  {"aliasing", test_aliasing, 60}};
    gmp_randinit_default(generator);
    mpz_inits(a.z, b.z, c.z, n.z, u.z, v.z, wanted.z, NULL);
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        if (argc != 2 || strcmp(argv[1], groups[i].name) != 0) continue;
        for (int trial = 0; trial < groups[i].trials; trial++)
            groups[i].run(kernel_select(trial % 2 ? ISA_ADX : ISA_PORTABLE));
        return 0;
    }
    return 2;
}
