/* Operand scanning with the running sum in vector registers, one column a lane. Each row shifts it down a
 * lane. A lane gains four digits a row, so it cannot overflow before the carries are settled at the end.
 *
 * The next m depends on the lowest column, and a trip through the vectors would take longer than a row.
 * So scalar code keeps that column itself, and reads the one above from the vectors a row late. */
#pragma once

#include "engine/digits52/digits52.h"
#include "engine/digits52/lanes.h"

/* `vectors` is a constant wherever speed matters, and then every loop over it unrolls. */
#ifdef LANES_AVX512
#define EACH_VECTOR(v) _Pragma("GCC unroll 20") for (size_t v = 0; v < vectors; v++)
#else
#define EACH_VECTOR(v) for (size_t v = 0; (v) < vectors; (v)++)
#endif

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
    uint64_t lowest = 0;  /* the lowest column, with its carry, before this row */
    uint64_t pending = 0; /* what the last row owes the column above it, which the vectors add in this row */
    uint64_t carry = 0;

    for (size_t i = 0; i < mod->digits; i++) {
        lowest += low_digit(a[0], b[i]);
        uint64_t m = low_digit(lowest, mod->n0);
        carry = (lowest + DIGIT_MASK) >> DIGIT_BITS; /* adding n[0] * m rounds it up to a multiple of 2^52 */
        uint64_t known = carry + second_lane(sum[0]) + pending + high_digit(a[0], b[i]) + low_digit(a[1], b[i]);
        lowest = known + high_digit(n[0], m) + low_digit(n[1], m);
        pending = high_digit(a[1], b[i]) + high_digit(n[1], m);

        lanes this_b = broadcast(b[i]);
        lanes this_m = broadcast(m);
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
