/* A transform's length, digit size and tables of roots. */
#include <assert.h>

#include "engine/ntt/ntt.h"

/* The two largest primes below 2^49 that have roots of unity of this order, each with such a root. */
#define ROOT_ORDER ((uint64_t)3 << 21)
static const struct {
    uint64_t p, root;
} known[PRIMES] = {{562949907283969, 68433302407979}, {562949894701057, 212166978181306}};

static uint64_t times(uint64_t a, uint64_t b, uint64_t p) {
    uint64_t quotient = (uint64_t)((double)a * (double)b / (double)p); /* off by at most one */
    uint64_t rest = a * b - quotient * p + p;
    rest -= rest >= p ? p : 0;
    return rest >= p ? rest - p : rest;
}

static uint64_t power(uint64_t base, uint64_t exponent, uint64_t p) {
    uint64_t result = 1;
    for (; exponent; exponent /= 2, base = times(base, base, p))
        if (exponent % 2) result = times(result, base, p);
    return result;
}

static double centred(uint64_t x, uint64_t p) { return x > p / 2 ? -(double)(p - x) : (double)x; }

/* The largest b with n * 2^(2b) <= 3 * 2^95. */
static unsigned digit_bits_for(size_t n, size_t tree) { return (95 - (bit_length(tree) - 1) + (n == tree)) / 2; }

static void choose_length(ntt_plan *plan, size_t bits, size_t spare) {
    size_t least = plan->kernel->lanes * plan->kernel->lanes;
    for (size_t two = least;; two *= 2) {
        const size_t trees[] = {two, two / 2};
        for (size_t i = 0; i < 2 && trees[i] >= least; i++) {
            plan->tree = trees[i];
            plan->n = (1 + 2 * i) * trees[i];
            plan->digit_bits = digit_bits_for(plan->n, plan->tree);
            if (ceil_div(bits, plan->digit_bits) + spare <= plan->n) return;
        }
    }
}

/* r[k] = z^(k with its bits reversed), for k < count, where z has order 2 * count. The roots of every
 * level of the tree of x^m - 1 are a prefix of this. */
static void reversed_powers(const ntt_plan *plan, double *r, size_t count, uint64_t z, uint64_t p) {
    uint64_t squares[32];
    unsigned levels = bit_length(count) - 1;
    for (unsigned i = 0; i < levels; i++, z = times(z, z, p)) squares[i] = z;
    uint64_t head[8] = {1};
    r[0] = 1;
    for (size_t have = 1; levels--; have *= 2) {
        if (have >= plan->kernel->lanes) {
            plan->kernel->scale(r + have, r, have, centred(squares[levels], p), (double)p);
            continue;
        }
        for (size_t k = 0; k < have; k++) r[have + k] = centred(head[have + k] = times(head[k], squares[levels], p), p);
    }
}

/* Below the one-vector nodes, each lane has `spread` nodes on a level. A vector holds one of each lane's. */
static void leaf_order(double *r, const double *roots, size_t count, size_t lanes, size_t spread) {
    for (size_t group = 0; group < count; group += lanes * spread)
        for (size_t lane = 0; lane < lanes; lane++)
            for (size_t j = 0; j < spread; j++) r[group + j * lanes + lane] = roots[group + lane * spread + j];
}

/* z has order 2n. The tree that holds the root z^e is that of x^m - 1, with the level of nodes of length
 * 2h multiplied by z^(eh). Three trees a half take e = 0, 2, 4 and 3, 5, 7, in the order of forward3. */
static void fill_roots(const ntt_plan *plan, double *roots, uint64_t z, uint64_t p, double *scratch) {
    size_t lanes = plan->kernel->lanes;
    size_t m = plan->tree;
    size_t trees = plan->n / m;
    double *plain = scratch;
    double *arranged = scratch + m / 2;
    reversed_powers(plan, plain, m / 2, power(z, 2 * trees, p), p);
    for (size_t nodes = m / 2; nodes; nodes /= 2, z = times(z, z, p)) {
        size_t spread = nodes * lanes / m;
        if (spread > 1) leaf_order(arranged, plain, nodes, lanes, spread);
        for (size_t t = 0; t < HALVES * trees; t++) {
            double factor = centred(power(z, t / trees * trees + t % trees * 2, p), p);
            double *level = roots + t * m + nodes;
            double few[8];
            plan->kernel->scale(nodes < lanes ? few : level, spread > 1 ? arranged : plain, max_size(nodes, lanes),
                                factor, (double)p);
            if (nodes < lanes) memcpy(level, few, nodes * sizeof *few);
        }
    }
}

bool ntt_plan_make(ntt_plan *plan, const ntt_kernel *transforms, size_t bits, size_t spare, pool *memory) {
    plan->kernel = transforms;
    choose_length(plan, bits, spare);
    uint64_t n = plan->n;
    assert(ROOT_ORDER % (2 * n) == 0);
    uint64_t crossing = power(known[0].p - known[1].p, known[1].p - 2, known[1].p);
    plan->first_prime_inverse = centred(crossing, known[1].p);

    pool temporary = {0};
    double *scratch = pool_bytes(&temporary, plan->tree * sizeof(double));
    memory->failed |= temporary.failed;
    for (size_t i = 0; i < PRIMES; i++) {
        ntt_prime *prime = &plan->primes[i];
        uint64_t p = known[i].p;
        uint64_t z = power(known[i].root, ROOT_ORDER / (2 * n), p);
        prime->p = (double)p;
        prime->cube_root = centred(power(z, 2 * n / 3, p), p);
        for (uint64_t halves = 1; halves <= HALVES; halves++) /* halves * n divides p - 1 */
            prime->scale[halves - 1] = centred(times(p - (p - 1) / (halves * n), i ? crossing : 1, p), p);
        for (size_t inverse = 0; inverse < 2; inverse++) {
            prime->roots[inverse] = pool_bytes(memory, HALVES * plan->n * sizeof(double));
            if (!memory->failed)
                fill_roots(plan, prime->roots[inverse], inverse ? power(z, 2 * n - 1, p) : z, p, scratch);
        }
    }
    pool_free(&temporary);
    return !memory->failed;
}

spectrum spectrum_make(const ntt_plan *plan, int halves, pool *memory) {
    spectrum made = {0};
    for (int half = 0; half < halves; half++)
        for (size_t i = 0; i < PRIMES; i++) made.lines[half][i] = pool_bytes(memory, plan->n * sizeof(double));
    return made;
}
