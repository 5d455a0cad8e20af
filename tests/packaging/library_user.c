/* A caller of the installed library: errors, values, then several threads at once, each with contexts of its own. */
#include <mont.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WORDS = 1100, CALLERS = 3 };

static void require(int condition, const char *what) {
    if (condition) return;
    puts(what);
    exit(1);
}

/* Modulo 2^k - 1, a power of two is a rotation, so the answers are known. */
static void *compute(void *engine) {
    uint64_t n[WORDS];
    memset(n, 0xff, sizeof n);
    mont_context *context = NULL;
    require(mont_create(&context, n, WORDS, engine, 2) == MONT_OK, "create");
    for (uint64_t exponent = 70000; exponent < 70003; exponent++) {
        uint64_t x[WORDS] = {8};
        uint64_t wanted[WORDS] = {0};
        uint64_t bit = 6 * exponent % ((uint64_t)64 * WORDS);
        wanted[bit / 64] = (uint64_t)1 << bit % 64;
        require(mont_exp(context, x, x, &exponent, 1) == MONT_OK && mont_mul(context, x, x, x) == MONT_OK, "status");
        require(!memcmp(x, wanted, sizeof x), "answer");
    }
    mont_destroy(context);
    return NULL;
}

/* Modulo 2^k - 1 again: 8 is squared 13 times, and then multiplied by 8. */
static void keep_values(const char *engine, size_t words, int threads) {
    uint64_t n[WORDS];
    memset(n, 0xff, sizeof n);
    uint64_t x[WORDS] = {8};
    uint64_t wanted[WORDS] = {0};
    mont_context *context = NULL;
    mont_value *eight = NULL;
    mont_value *power = NULL;
    require(mont_create(&context, n, words, engine, threads) == MONT_OK, "create");
    require(!mont_value_create(context, &eight) && !mont_load(context, eight, x), "load");
    require(!mont_value_create(context, &power) && !mont_store(context, x, power), "store");
    require(!memcmp(x, wanted, sizeof x), "a new value is zero");
    require(!mont_square(context, power, eight, 0) && !mont_square(context, power, power, 13), "square");
    require(!mont_mul(context, x, n, n) && !mont_exp(context, x, n, n, 1), "other calls in between");
    require(!mont_multiply(context, power, eight, power) && !mont_store(context, x, power), "multiply");
    size_t bit = (3 * ((size_t)1 << 13) + 3) % (64 * words);
    wanted[bit / 64] = (uint64_t)1 << bit % 64;
    require(!memcmp(x, wanted, sizeof x), "answer of the chain");

    mont_context *other = NULL;
    require(mont_create(&other, n, words, engine, threads) == MONT_OK, "create");
    require(mont_square(other, power, power, 1) == MONT_BAD_ARGUMENT, "another context's value");
    require(mont_multiply(context, power, power, NULL) == MONT_BAD_ARGUMENT, "null value");
    mont_value_destroy(eight);
    mont_destroy(context);
    mont_destroy(other);
    mont_value_destroy(power);
}

int main(void) {
    mont_context *context = NULL;
    uint64_t n[2] = {10, 0};
    require(mont_create(&context, n, 2, NULL, 1) == MONT_BAD_MODULUS && !context, "even");
    n[0] = 7;
    require(mont_create(&context, n, 2, "gmp", 1) == MONT_BAD_ENGINE, "engine");
    require(mont_create(&context, n, 2, NULL, 0) == MONT_BAD_ARGUMENT, "threads");
    require(mont_create(&context, n, 2, "pshs", 3) == MONT_OK, "create");
    uint64_t x[2] = {0, 1};
    require(mont_mul(context, x, x, NULL) == MONT_BAD_ARGUMENT, "null");
    require(mont_mul(context, x, x, x) == MONT_OK && x[0] == 4 && !x[1], "2^128 mod 7");
    require(mont_exp(context, x, x, NULL, 0) == MONT_OK && x[0] == 1, "empty exponent");
    mont_destroy(context);

    char *engines[CALLERS] = {"auto", "pfios", "fios-mod"};
    const size_t lengths[] = {1, 4, 16, 33, 100, WORDS};
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++)
        for (int j = 0; j < 2 * CALLERS; j++) keep_values(engines[j / 2], lengths[i], 1 + j % 2);

    pthread_t callers[2 * CALLERS];
    for (int i = 0; i < 2 * CALLERS; i++)
        require(!pthread_create(&callers[i], NULL, compute, engines[i % CALLERS]), "thread");
    for (int i = 0; i < 2 * CALLERS; i++) pthread_join(callers[i], NULL);
    return 0;
}
