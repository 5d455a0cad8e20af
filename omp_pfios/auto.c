/* The auto engine: the fastest of our methods for this size and CPU, on as many threads as pay. */
#include "engine/digits52/digits52.h"
#include "engine/engine.h"
#include "engine/thresholds.h"
#include "thread_team.h"

extern const engine words_method, digits52_method, fft_method;

static const engine *method_for(method asked, size_t bits, const thresholds *from) {
    if (asked ? asked == METHOD_FFT : bits >= from->fft_bits) return &fft_method;
#ifdef __SIZEOF_INT128__
    if (bits <= DIGITS52_MAX_BITS && (asked ? asked == METHOD_DIGITS52 : bits >= from->ifma_bits))
        return &digits52_method;
#endif
    return &words_method;
}

/* A power of two, since the transform's work then divides evenly. */
static int threads_that_pay(int most, size_t bits, const thresholds *from) {
    if (most < 2 || bits < from->two_thread_bits) return 1;
    int threads = 2;
    while (2 * threads <= most && bits / (size_t)(2 * threads) >= from->bits_a_thread) threads *= 2;
    return threads;
}

static delegate auto_choose(const recipe *how, number n) {
    isa highest = how->ceiling;
    while (!isa_available(highest)) highest--;
    const thresholds *from = thresholds_for(highest);
    size_t bits = number_bits(n);
    int most = !how->method && how->cores && how->cores < how->threads ? how->cores : how->threads;
    delegate chosen = {.engine = method_for(how->method, bits, from), .threads = 1, .fork = thread_team_run_part};
    if (chosen.engine == &fft_method) chosen.threads = how->method ? most : threads_that_pay(most, bits, from);
    if (chosen.threads == 1 && most > 1 && (how->method || bits >= from->relay_bits))
        chosen.spare =
            chosen.engine == &fft_method && bits >= from->near_bits ? SPARE_SHARES_IF_NEAR : SPARE_MULTIPLIES;
    return chosen;
}

const engine auto_engine = {.name = "auto",
                            .summary = "the fastest method, kernel and thread count for the size and the CPU",
                            .style = FORKING,
                            .choose = auto_choose};
