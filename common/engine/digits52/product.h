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

INLINE void product_of_width(const modulus52 *mod, uint64_t *r, const uint64_t *a, const uint64_t *b, size_t vectors) {
    const uint64_t *n = mod->n;
    lanes sum[MOST_VECTORS];
    EACH_VECTOR(v) sum[v] = broadcast(0);
    lanes last_b = broadcast(0);
    lanes last_m = broadcast(0);
    uint64_t early = 0;   /* the lowest column, but for this row and the last m */
    uint64_t late = 0;    /* what the last m adds to it: the chain from one m to the next runs through this alone */
    uint64_t pending = 0; /* what the last row owes the column above, which the vectors add in this row */
    uint64_t carry = 0;
    uint64_t raised_n0 = mod->n0 << SPARE_BITS;

    for (size_t i = 0; i < mod->digits; i++) {
        halves a0_b = split_product(a[0], b[i] << SPARE_BITS);
        halves a1_b = split_product(a[1], b[i] << SPARE_BITS);
        uint64_t lowest = settled(early + a0_b.low) + late;
        uint64_t raised_m = lowest * raised_n0;
        halves n1_m = split_product(n[1], raised_m);
        late = settled(split_product(n[0], raised_m).high + n1_m.low);
        carry = (lowest + DIGIT_MASK) >> DIGIT_BITS; /* adding n[0] * m rounds it up to a multiple of 2^52 */
        early = settled(carry + pending + a0_b.high + a1_b.low) + second_lane(sum[0]);
        pending = a1_b.high + n1_m.high;

        lanes this_b = broadcast(b[i]);
        lanes this_m = broadcast(raised_m >> SPARE_BITS);
        EACH_VECTOR(v) { /* the row is summed apart, so that only an addition and a shift wait on the last one */
            lanes of_a = load(a + v * LANES);
            lanes of_n = load(n + v * LANES);
            lanes row = add_low(add_high(broadcast(0), of_a, last_b), of_a, this_b);
            sum[v] = add(sum[v], add_low(add_high(row, of_n, last_m), of_n, this_m));
        }
        EACH_VECTOR(v) sum[v] = shift_down(sum[v], v + 1 < vectors ? sum[v + 1] : broadcast(0));
        last_b = this_b;
        last_m = this_m;
    }
    EACH_VECTOR(v) sum[v] = add_high(add_high(sum[v], load(a + v * LANES), last_b), load(n + v * LANES), last_m);
    sum[0] = add(sum[0], shift_up(broadcast(0), broadcast(carry)));
    settle_carries(r, sum, vectors);
}
