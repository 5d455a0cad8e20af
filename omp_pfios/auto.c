/* The auto engine: the fastest of our methods for this size and CPU, on as many threads as pay. */
#include "engine/digits52/digits52.h"
#include "engine/doubles/doubles.h"
#include "engine/engine.h"
#include "engine/fft/reductions/reduction.h"
#include "engine/thresholds.h"
#include "engine/words/words.h"
#include "thread_team.h"

extern const engine digits52_method, doubles_method, fft_method;

static method fastest_method(size_t bits, size_t products, const thresholds *from) {
    if (bits >= from->doubles_bits && bits < from->doubles_end_bits && products >= LEAST_DOUBLES_PRODUCTS)
        return METHOD_DOUBLES;
    if (bits >= (products >= MANY_PRODUCTS ? from->long_fft_bits : from->fft_bits)) return METHOD_FFT;
    return bits >= from->ifma_bits ? METHOD_DIGITS52 : METHOD_WORDS;
}

/* Words serve any size that another method cannot. */
static const engine *engine_of(method wanted, size_t bits) {
    if (wanted == METHOD_FFT) return &fft_method;
    if (wanted == METHOD_DOUBLES && bits >= DOUBLES_LEAST_BITS && bits <= DOUBLES_MOST_BITS) return &doubles_method;
#ifdef __SIZEOF_INT128__
    if (wanted == METHOD_DIGITS52 && bits <= DIGITS52_MAX_BITS) return &digits52_method;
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
    if (self->size == 1) return;
    for (int i = 0; i < TRIES; i++) {
        uint64_t start = clock_ns();
        for (int j = 0; j < BARRIERS; j++) team_barrier(self);
        uint64_t barrier_ns = (clock_ns() - start) / BARRIERS;
        if (team_leads(self) && barrier_ns < *quickest) *quickest = barrier_ns;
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
    method wanted = how->method ? how->method : fastest_method(bits, how->products, from);
    delegate chosen = {.engine = engine_of(wanted, bits), .threads = 1, .fork = thread_team_run_part};
    bool is_fft = chosen.engine == &fft_method;
    if (is_fft) chosen.threads = how->method ? most : threads_that_pay(most, bits, from);
    if (!how->method && how->exp == EXP_WINDOW && n.length <= 2) chosen.in_registers = power_in_registers;

    bool may_pair = !how->method && most > 1 && chosen.threads == 1 && how->products >= LEAST_SHARED_PRODUCTS;
    if (may_pair && is_fft && bits >= from->near_bits && cores_are_near(how->threads)) chosen.threads = 2;
    chosen.has_spare_thread = chosen.threads == 1 && most > 1 && (how->method || bits >= from->relay_bits);
    if (chosen.has_spare_thread && !how->method && wanted == METHOD_DOUBLES && bits < FAR_RELAY_DOUBLES_BITS)
        chosen.has_spare_thread = how->products >= LEAST_RELAYED_ONES && cores_are_near(how->threads);
    return chosen;
}

const engine auto_engine = {.name = "auto",
                            .summary = "the fastest method, kernel and thread count for the size and the CPU",
                            .style = FORKING,
                            .declared = &reduction_declarations,
                            .choose = auto_choose};
