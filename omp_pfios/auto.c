/* The auto engine: the fastest of our methods for this size and CPU, on as many threads as pay. */
#include "engine/digits52/digits52.h"
#include "engine/engine.h"
#include "engine/fft/reduction.h"
#include "engine/thresholds.h"
#include "engine/words/words.h"
#include "thread_team.h"

extern const engine digits52_method, fft_method;

static const engine *method_for(const recipe *how, size_t bits, const thresholds *from) {
    method asked = how->method;
    size_t fft_bits = how->products >= MANY_PRODUCTS ? from->long_fft_bits : from->fft_bits;
    if (asked ? asked == METHOD_FFT : bits >= fft_bits) return &fft_method;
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

static void time_barriers(team *self, void *argument) {
    enum { TRIES = 4, BARRIERS = 8 };
    uint64_t *quickest = argument;
    for (int i = 0; i < TRIES && self->size > 1; i++) {
        uint64_t start = clock_ns();
        for (int j = 0; j < BARRIERS; j++) team_barrier(self);
        uint64_t each = (clock_ns() - start) / BARRIERS;
        if (team_leads(self) && each < *quickest) *quickest = each;
    }
}

/* Whether the first two threads' cores share a cache. A virtual machine may move them, so the answer does not keep. */
static bool cores_are_near(int threads) {
    enum { KEEPS_NS = 10000000 };
    static _Thread_local uint64_t barrier_ns;
    static _Thread_local uint64_t stale_at;
    if (clock_ns() >= stale_at) {
        barrier_ns = UINT64_MAX;
        thread_team_run_part(threads, 2, time_barriers, &barrier_ns);
        stale_at = clock_ns() + KEEPS_NS;
    }
    return barrier_ns < NEAR_BARRIER_NS;
}

static delegate auto_choose(const recipe *how, number n) {
    isa highest = how->ceiling;
    while (!isa_available(highest)) highest--;
    const thresholds *from = thresholds_for(highest);
    size_t bits = number_bits(n);
    int most = !how->method && how->cores && how->cores < how->threads ? how->cores : how->threads;
    delegate chosen = {.engine = method_for(how, bits, from), .threads = 1, .fork = thread_team_run_part};
    bool is_fft = chosen.engine == &fft_method;
    if (is_fft) chosen.threads = how->method ? most : threads_that_pay(most, bits, from);
    if (!how->method && how->exp == EXP_WINDOW && n.length <= 2) chosen.in_registers = power_in_registers;

    uint64_t fewest = bits >= from->near_bits ? LEAST_SHARED_LONG_PRODUCTS : LEAST_SHARED_PRODUCTS;
    bool may_pair = !how->method && most > 1 && chosen.threads == 1 && how->products >= fewest;
    bool suits_pair = may_pair && bits >= from->pair_bits && bits < from->pair_end_bits;
    if (bipartite_method_takes(how->ceiling, n) &&
        (how->method == METHOD_BIPARTITE ||
         (suits_pair && (bits >= from->far_pair_bits || cores_are_near(how->threads)))))
        return (delegate){.engine = &bipartite_method, .threads = most > 1 ? 2 : 1, .fork = chosen.fork};
    if (may_pair && is_fft && bits >= from->near_bits && cores_are_near(how->threads)) chosen.threads = 2;
    chosen.has_spare_thread = chosen.threads == 1 && most > 1 && (how->method || bits >= from->relay_bits);
    return chosen;
}

const engine auto_engine = {.name = "auto",
                            .summary = "the fastest method, kernel and thread count for the size and the CPU",
                            .style = FORKING,
                            .declared = &reduction_declarations,
                            .choose = auto_choose};
