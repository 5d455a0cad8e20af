/* A caller with a life of its own: OpenMP threads in another floating-point mode, traps, and forks.
 * Prints a line for each product that is wrong, and for each mode that has changed. */
#include <fenv.h>
#include <mont.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WORDS = 4100, THREADS = 2, PATIENCE_SECONDS = 60 }; /* long enough for both threads to share a product */

/* Every even power of n - 1 is 1 modulo n. */
static bool gives_one(const char *engine, size_t words, uint64_t exponent) {
    static uint64_t n[WORDS];
    static uint64_t x[WORDS];
    static uint64_t square[WORDS];
    static const uint64_t one[WORDS] = {1};
    for (uint64_t i = 0; i < WORDS; i++) x[i] = n[i] = 0x9e3779b97f4a7c15U * (i + 1) | 1;
    x[0]--;
    mont_context *context = NULL;
    bool has_run = !mont_create(&context, n, words, engine, THREADS) && !mont_mul(context, square, x, x) &&
                   !mont_exp(context, x, x, &exponent, 1);
    mont_destroy(context);
    return has_run && !memcmp(square, one, words * sizeof *one) && !memcmp(x, one, words * sizeof *one);
}

/* In the last two, auto's other thread takes the multiplications. The last has digits in doubles. */
static bool answers_rightly(const char *engine) {
    return gives_one(engine, WORDS, 6) && gives_one(engine, 150, UINT64_MAX - 1) &&
           gives_one(engine, 48, UINT64_MAX - 1);
}

/* fegetround asks the x87 unit, so this asks the arithmetic itself. */
static int observed_rounding(void) {
    volatile double tiny = 0x1p-70;
    volatile double results[] = {1 + tiny, -1 - tiny, 1 - tiny};
    return results[0] > 1 ? FE_UPWARD : results[1] < -1 ? FE_DOWNWARD : results[2] < 1 ? FE_TOWARDZERO : FE_TONEAREST;
}

static void try_rounding(int mode) {
#pragma omp parallel num_threads(THREADS)
    fesetround(mode);
    if (!answers_rightly("auto")) printf("wrong in mode %d\n", mode);
#pragma omp parallel num_threads(THREADS)
    {
        if (observed_rounding() != mode) printf("mode %d has changed\n", mode);
        fesetround(FE_TONEAREST);
    }
}

static void try_traps(void) {
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_ALL_EXCEPT);
    bool is_right = answers_rightly("auto");
    fedisableexcept(FE_ALL_EXCEPT);
    if (!is_right || fetestexcept(FE_ALL_EXCEPT)) puts("wrong under traps, or an exception was flagged");
}

/* The child forks again, after it has used threads of its own. */
static bool descendants_answer(int generations) {
    for (int i = 0; i < generations; i++) {
        pid_t child = fork();
        int status = 0;
        if (child) {
            bool is_fine = waitpid(child, &status, 0) == child && !status;
            if (i) _exit(!is_fine);
            return is_fine;
        }
        alarm(PATIENCE_SECONDS);
        if (!answers_rightly("auto") || !answers_rightly("pfios") || !answers_rightly("pshs")) _exit(1);
    }
    _exit(0);
}

int main(void) {
    const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) try_rounding(modes[i]);
    try_traps();
    if (!descendants_answer(2)) puts("no right answer after a fork");
    return 0;
}
