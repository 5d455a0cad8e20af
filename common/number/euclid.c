/* The greatest common divisor and the modular inverse by Lehmer's extended Euclid: runs of small quotients are found
 * from the leading bits alone, and applied to the long numbers together. */
#include <assert.h>

#include "number/number.h"

/* Remainders r[0] > r[1], with r[i] = +-t[i] * a mod n. The two signs differ. */
typedef struct {
    const kernel *rows;
    word *r[2], *t[2];
    size_t r_length, t_length;
    bool t0_negative;
    word *spare[2], *scratch;
} euclid;

/* Magnitudes of the matrix of `steps` quotients. Its signs form a chequerboard that flips each step. */
typedef struct {
    word entry[2][2];
    unsigned steps;
} run;

static void swap(word **a, word **b) {
    word *old = *a;
    *a = *b;
    *b = old;
}

static word leading_bits(const word *x, size_t length, unsigned shift) {
    dword top = (dword)x[length - 1] << WORD_BITS | (length > 1 ? x[length - 2] : 0);
    return high_word(top << shift);
}

/* Stops by Jebelean's condition, before a quotient could differ from that of the whole numbers. */
static run find_run(const euclid *state) {
    unsigned shift = WORD_BITS - bit_length(state->r[0][state->r_length - 1]);
    word x = leading_bits(state->r[0], state->r_length, shift);
    word y = leading_bits(state->r[1], state->r_length, shift);
    run quotients = {{{1, 0}, {0, 1}}, 0};
    while (y) {
        word q = x / y;
        word z = x % y;
        word first = quotients.entry[0][0] + q * quotients.entry[1][0];
        word second = quotients.entry[0][1] + q * quotients.entry[1][1];
        if (z < second || y - z < (dword)second + quotients.entry[1][1]) break;
        quotients = (run){{{quotients.entry[1][0], quotients.entry[1][1]}, {first, second}}, quotients.steps + 1};
        x = y;
        y = z;
    }
    return quotients;
}

/* r = x*u - y*v, which is known to fit. */
static void difference_of_products(const euclid *state, word *r, const word *x, word u, const word *y, word v) {
    size_t length = state->r_length;
    words_zero(r, length);
    state->rows->addmul_1(r, y, v, length);
    words_negate(r, r, length);
    state->rows->addmul_1(r, x, u, length);
}

static void apply_run(euclid *state, const run *quotients) {
    for (unsigned i = 0; i < 2; i++) {
        unsigned plus = (i + quotients->steps) % 2;
        difference_of_products(state, state->spare[i], state->r[plus], quotients->entry[i][plus], state->r[!plus],
                               quotients->entry[i][!plus]);
    }
    for (unsigned i = 0; i < 2; i++) swap(&state->r[i], &state->spare[i]);

    size_t length = state->t_length++;
    for (unsigned i = 0; i < 2; i++) { /* entries are at most half a word long, so the carry fits one */
        word *t = state->spare[i];
        words_zero(t, length);
        t[length] = (word)state->rows->addmul_2(t, state->t[0], quotients->entry[i][0], state->t[1],
                                                quotients->entry[i][1], length);
    }
    for (unsigned i = 0; i < 2; i++) swap(&state->t[i], &state->spare[i]);
    state->t0_negative ^= quotients->steps % 2;
}

/* Takes one step by long division, for a quotient that the leading bits cannot give. */
static void divide_step(euclid *state) {
    number divisor = number_of(state->r[1], state->r_length);
    word *quotient = state->spare[0];
    word *product = state->spare[1];
    number_divide(state->rows, quotient, state->r[0], number_of(state->r[0], state->r_length), divisor, state->scratch);
    number q = number_of(quotient, state->r_length);
    state->r_length = divisor.length;
    swap(&state->r[0], &state->r[1]);

    size_t length = state->t_length + q.length;
    number_multiply(state->rows, product, (number){state->t[1], state->t_length}, q);
    for (unsigned i = 0; i < 2; i++) words_zero(state->t[i] + state->t_length, q.length);
    words_add(state->t[0], state->t[0], product, length);
    state->t_length = length;
    swap(&state->t[0], &state->t[1]);
    state->t0_negative = !state->t0_negative;
}

static size_t buffer_length(size_t n_length) { return n_length + 2; }

size_t number_euclid_scratch(size_t n_length) {
    return 6 * buffer_length(n_length) + number_divide_scratch(n_length, n_length);
}

/* Leaves the divisor in r[0], for a <= n. */
static euclid run_to_the_end(const kernel *rows, number a, number n, word *scratch) {
    size_t step = buffer_length(n.length);
    euclid state = {.rows = rows,
                    .r = {scratch, scratch + step},
                    .t = {scratch + 2 * step, scratch + 3 * step},
                    .r_length = n.length,
                    .t_length = 1,
                    .t0_negative = true,
                    .spare = {scratch + 4 * step, scratch + 5 * step},
                    .scratch = scratch + 6 * step};
    number_store(state.r[0], n.length, n);
    number_store(state.r[1], n.length, a);
    state.t[0][0] = 0;
    state.t[1][0] = 1;

    while (number_of(state.r[1], state.r_length).length) {
        run quotients = find_run(&state);
        if (quotients.steps)
            apply_run(&state, &quotients);
        else
            divide_step(&state);
        state.r_length = number_of(state.r[0], state.r_length).length;
        state.t_length = number_of(state.t[1], state.t_length).length;
    }
    return state;
}

void number_gcd(const kernel *rows, word *r, number a, number b, word *scratch) {
    bool ordered = number_compare(a, b) <= 0;
    euclid state = ordered ? run_to_the_end(rows, a, b, scratch) : run_to_the_end(rows, b, a, scratch);
    number_store(r, max_size(a.length, b.length), number_of(state.r[0], state.r_length));
}

bool number_invert(const kernel *rows, word *r, number a, number n, word *scratch) {
    assert(number_compare(a, n) < 0);
    euclid state = run_to_the_end(rows, a, n, scratch);
    if (!number_is_one(number_of(state.r[0], state.r_length))) return false;

    number magnitude = number_of(state.t[0], state.t_length);
    number_store(r, n.length, magnitude);
    if (state.t0_negative && magnitude.length) words_sub(r, n.words, r, n.length);
    return true;
}
