/* Operand scanning with the running sum in vector registers, one column a lane. Each row shifts it down a
 * lane. A lane gains four digits a row, so it cannot overflow before the carries are settled at the end.
 *
 * The next m depends on the lowest column, and a trip through the vectors would take longer than a row.
 * So scalar code keeps that column itself, and reads the one above from the vectors a row late. */
#pragma once

#include "engine/digits52/digits52.h"
#include "engine/digits52/lanes.h"

/* `vectors` is a constant wherever speed matters, and then every loop over it unrolls. */
#if defined(LANES_AVX512) && defined(NDEBUG) /* with sanitizers, unrolling takes the compiler half a minute */
#define EACH_VECTOR(v) _Pragma("GCC unroll 20") for (size_t v = 0; (v) < vectors; (v)++)
#else
#define EACH_VECTOR(v) for (size_t v = 0; (v) < vectors; (v)++)
#endif

/* Keeps the compiler from regrouping a sum, which would put early terms behind late ones. */
INLINE uint64_t settled(uint64_t x) {
    __asm__("" : "+r"(x));
    return x;
}

INLINE void settle_carries(uint64_t *r, lanes *sum, size_t vectors) {
    lanes seen;
    do { /* a second pass is needed only where a digit was within 2^10 of overflowing */
        lanes from_below = broadcast(0);
        seen = broadcast(0);
        EACH_VECTOR(v) {
            lanes carries = carries_of(sum[v]);
            sum[v] = add(digits_of(sum[v]), shift_up(carries, from_below));
            from_below = carries;
            seen = either(seen, sum[v]);
        }
    } while (has_carries(seen));
    EACH_VECTOR(v) store(r + v * LANES, sum[v]);
}

typedef struct {
    lanes sum[MOST_VECTORS];
    lanes last_m;
    uint64_t early;   /* the lowest column, but for this row and the last m */
    uint64_t late;    /* what the last m adds to it: the chain from one m to the next runs through this alone */
    uint64_t pending; /* what the last m owes the column above, which the vectors add in this row */
    uint64_t carry;
} running_sum;

INLINE void start_sum(running_sum *t, size_t vectors) {
    EACH_VECTOR(v) t->sum[v] = broadcast(0);
    t->last_m = broadcast(0);
    t->early = t->late = t->pending = t->carry = 0;
}

/* Adds and reduces the rows a * b[i], for i below `count`. The first `skipped` vectors of a count as zero. */
INLINE void add_rows(running_sum *t, const modulus52 *mod, const uint64_t *a, const uint64_t *b, size_t count,
                     size_t skipped, size_t vectors) {
    const uint64_t *n = mod->n;
    uint64_t raised_n0 = mod->n0 << SPARE_BITS;
    lanes last_b = broadcast(0);
    uint64_t pending_of_b = 0;
    _Pragma("GCC unroll 1") for (size_t i = 0; i < count; i++) {
        halves a0_b = skipped ? (halves){0, 0} : split_product(a[0], b[i] << SPARE_BITS);
        halves a1_b = skipped ? (halves){0, 0} : split_product(a[1], b[i] << SPARE_BITS);
        uint64_t lowest = settled(t->early + a0_b.low) + t->late;
        uint64_t raised_m = lowest * raised_n0;
        halves n1_m = split_product(n[1], raised_m);
        t->late = settled(split_product(n[0], raised_m).high + n1_m.low);
        t->carry = (lowest + DIGIT_MASK) >> DIGIT_BITS; /* adding n[0] * m rounds it up to a multiple of 2^52 */
        t->early = settled(t->carry + t->pending + pending_of_b + a0_b.high + a1_b.low) + second_lane(t->sum[0]);
        t->pending = n1_m.high;
        pending_of_b = a1_b.high;

        lanes this_b = broadcast(b[i]);
        lanes this_m = broadcast(raised_m >> SPARE_BITS);
        EACH_VECTOR(v) { /* the row is summed apart, so that only an addition and a shift wait on the last one */
            lanes of_n = load(n + v * LANES);
            lanes row = broadcast(0);
            if (v >= skipped) row = add_low(add_high(row, load(a + v * LANES), last_b), load(a + v * LANES), this_b);
            t->sum[v] = add(t->sum[v], add_low(add_high(row, of_n, t->last_m), of_n, this_m));
        }
        EACH_VECTOR(v) t->sum[v] = shift_down(t->sum[v], v + 1 < vectors ? t->sum[v + 1] : broadcast(0));
        last_b = this_b;
        t->last_m = this_m;
    }
    EACH_VECTOR(v) if (v >= skipped) t->sum[v] = add_high(t->sum[v], load(a + v * LANES), last_b);
}

INLINE void finish_sum(running_sum *t, const modulus52 *mod, uint64_t *r, size_t vectors) {
    EACH_VECTOR(v) t->sum[v] = add_high(t->sum[v], load(mod->n + v * LANES), t->last_m);
    t->sum[0] = add(t->sum[0], shift_up(broadcast(0), broadcast(t->carry)));
    settle_carries(r, t->sum, vectors);
}

INLINE void product_of_width(const modulus52 *mod, uint64_t *r, const uint64_t *a, const uint64_t *b, size_t vectors) {
    running_sum t;
    start_sum(&t, vectors);
    add_rows(&t, mod, a, b, mod->digits, 0, vectors);
    finish_sum(&t, mod, r, vectors);
}

/* The rows of vector k multiply that vector, and twice all that lies above it. Those below have met it already.
 * Twice a still has d digits, since a < 2N < R/2. */
INLINE void square_of_width(const modulus52 *mod, uint64_t *r, const uint64_t *a, size_t vectors) {
    _Alignas(64) uint64_t factor[MOST_VECTORS * LANES];
    lanes from_below = broadcast(0);
    EACH_VECTOR(v) {
        lanes twice = add(load(a + v * LANES), load(a + v * LANES));
        store(factor + v * LANES, add(digits_of(twice), shift_up(carries_of(twice), from_below)));
        from_below = carries_of(twice);
    }
    running_sum t;
    start_sum(&t, vectors);
    EACH_VECTOR(k) {
        const uint64_t *vector_k = a + k * LANES;
        store(factor + k * LANES, load(vector_k));
        if (k + 1 < vectors) { /* without the bit that doubling vector k carried in */
            lanes twice = add(load(vector_k + LANES), load(vector_k + LANES));
            store(factor + (k + 1) * LANES, add(digits_of(twice), shift_up(carries_of(twice), broadcast(0))));
        }
        add_rows(&t, mod, factor, vector_k, k + 1 < vectors ? LANES : mod->digits - k * LANES, k, vectors);
    }
    finish_sum(&t, mod, r, vectors);
}

INLINE void product_or_square(const modulus52 *mod, uint64_t *r, const uint64_t *a, const uint64_t *b, size_t vectors) {
    if (a == b && vectors > 1 && vectors <= MOST_SQUARED_VECTORS)
        square_of_width(mod, r, a, vectors);
    else
        product_of_width(mod, r, a, b, vectors);
}
