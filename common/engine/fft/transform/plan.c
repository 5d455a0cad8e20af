/* A transform's length, digit size, levels and tables of roots. */
#include "engine/fft/transform/fft.h"
#include "engine/fft/transform/roots.h"

enum { LEAST_DIGIT_BITS = 12, MOST_DIGIT_BITS = 22, ROOTS_AT_ONCE = 64 };

static void add_level(fft_plan *plan, size_t *count, size_t radix) {
    size_t length = *count ? plan->levels[*count - 1].stride : plan->n;
    plan->levels[(*count)++] = (fft_level){radix, length / radix, NULL};
}

/* Splits by a power of two: by 2 once if need be, and then by 4. */
static void add_even_levels(fft_plan *plan, size_t *count, size_t factor) {
    if (__builtin_ctzll(factor) % 2) add_level(plan, count, 2);
    for (; factor >= 4; factor /= 4) add_level(plan, count, 4);
}

static uint32_t odd_radix_of(size_t n) { return n % 5 ? 3 : 5; }

/* The top levels have radix 4, so that their nodes divide evenly among workers. */
size_t fft_plan_lay_out(fft_plan *plan, const fft_kernel *transforms, size_t n) {
    plan->kernel = transforms;
    plan->n = n;
    plan->scale = 1 / (double)n;
    size_t odd = n >> __builtin_ctzll(n);
    size_t even = n / (odd * transforms->lanes);
    size_t count = 0;
    for (; !count || even >= 16; even /= 4) add_level(plan, &count, 4);
    for (; odd > 1; odd /= odd_radix_of(n)) add_level(plan, &count, odd_radix_of(n));
    add_even_levels(plan, &count, even);
    plan->depth = count;
    add_even_levels(plan, &count, transforms->lanes);
    return count;
}

/* 3S + 5 of the bound in fft.h. */
static double error_units(const fft_kernel *transforms, size_t n) {
    fft_plan plan;
    double sum = 0;
    for (size_t i = fft_plan_lay_out(&plan, transforms, n); i--;) {
        size_t radix = plan.levels[i].radix;
        sum += 3.14 + (radix % 2 ? 1.5 * (double)radix + 1.4 : (double)radix / 2);
    }
    return 3 * sum + 5;
}

static double largest_digit(unsigned bits) { return (double)((uint32_t)1 << bits) * 17 / 32; }

bool fft_is_exact(const fft_kernel *transforms, size_t n, unsigned bits, size_t x_digits, size_t y_digits) {
    double error_per_digit = largest_digit(bits) * largest_digit(bits) * error_units(transforms, n) * 0x1p-53;
    return error_per_digit * error_per_digit * (double)x_digits * (double)y_digits < 0.5 * 0.5;
}

size_t fft_length_from(const fft_kernel *transforms, size_t least) {
    static const size_t odd_factors[] = {1, 3, 5, 9, 25, 27}; /* with which long lengths are at most 20% apart */
    size_t shortest = SIZE_MAX;
    for (size_t i = 0; i < COUNT_OF(odd_factors); i++) {
        size_t n = odd_factors[i] * max_size(transforms->lanes * transforms->lanes, HALO);
        while (n < least) n *= 2;
        shortest = min_size(shortest, n);
    }
    return shortest;
}

/* McLaughlin's last step adds two products, for twice the error and one more sum. Its other steps are on a sixth of a
 * turn, where low + c * high can have a square of 3D^2 and not 2D^2, and `high` is 2/sqrt(3) times an imaginary part.
 * Their error is below 1.74 n D^2 (3S + 10), which is the smaller since S > 10. */
static bool is_exact_for(const fft_kernel *transforms, digit_format format, reduction_kind kind) {
    if (kind == BARRETT) return fft_is_exact(transforms, format.n, format.bits, format.n, format.n);
    double largest = 2 * (double)format.n * largest_digit(format.bits) * largest_digit(format.bits);
    return largest * (error_units(transforms, format.n / 2) + 1) * 0x1p-53 < 0.5;
}

/* Whether the format is exact. If so, sets its rounds of carrying. */
static bool settle_format(const fft_kernel *transforms, digit_format *format, reduction_kind kind) {
    if (format->bits > MOST_DIGIT_BITS || !is_exact_for(transforms, *format, kind)) return false;
    double base = (double)((uint32_t)1 << format->bits);
    double largest = (double)format->n * largest_digit(format->bits) * largest_digit(format->bits);
    /* Either reduction's last step adds two products. A round leaves a remainder of B/2, and the carry from below. */
    double carry = 2 * largest / base + 0.5;
    for (format->carry_rounds = 2; format->carry_rounds <= MOST_ROUNDS; format->carry_rounds++) {
        carry = carry / base + 1;
        if (carry <= base / 32) return true;
    }
    return false;
}

digit_format fft_format_for(const fft_kernel *transforms, size_t bits, reduction_kind kind) {
    for (size_t half = bits / MOST_DIGIT_BITS / 2;;) {
        half = fft_length_from(transforms, half + 1);
        size_t digit_bits = kind == BARRETT ? ceil_div(bits, 2 * half - BARRETT_SPARE_DIGITS)
                                            : ceil_div(bits + MCLAUGHLIN_SPARE_BITS, 2 * half);
        digit_format format = {2 * half, (unsigned)max_size(digit_bits, LEAST_DIGIT_BITS), 0};
        if (settle_format(transforms, &format, kind)) return format;
    }
}

/* A node modulo x^m - c multiplies its part t by z^t, where z^radix = c. Here z = exp(2 pi i * turns[node] / order).
 * The table holds z, z^2, ... for each node in turn, as real and imaginary part. In the leaves each part is a vector
 * `width` wide, whose lanes belong to nodes that are `spread` apart. */
static void fill_roots(const unit_circle *circle, double *table, const uint32_t *turns, size_t nodes, size_t radix,
                       uint32_t order, size_t width, size_t spread) {
    uint32_t wanted[ROOTS_AT_ONCE + 8 * MOST_RADIX];
    double parts[2][COUNT_OF(wanted)];
    size_t count = 0;
    for (size_t group = 0; group < nodes; group += width * spread)
        for (size_t node = group; node < group + spread; node++) {
            for (uint32_t t = 1; t < radix; t++)
                for (size_t lane = 0; lane < width; lane++) wanted[count++] = t * turns[node + lane * spread];
            if (count < ROOTS_AT_ONCE && group + width * spread < nodes) continue;
            roots_of_unity(circle, parts[0], parts[1], wanted, count, order);
            for (size_t k = 0; k < count; k++) {
                size_t at = k + (k & ~(width - 1));
                table[at] = parts[0][k];
                table[at + width] = parts[1][k];
            }
            table += 2 * count;
            count = 0;
        }
}

/* On a level, a node's c is exp(2 pi i * turns[node] / order). Replaces `count` of them by the next level's. */
static void descend(uint32_t *turns, size_t count, size_t order, size_t radix) {
    for (size_t node = count; node--;)
        for (size_t child = radix; child--;) turns[node * radix + child] = turns[node] + (uint32_t)(order * child);
}

bool fft_plan_part(fft_plan *plan, const fft_kernel *transforms, size_t n, twist c, size_t depth, span nodes,
                   pool *memory) {
    size_t levels = fft_plan_lay_out(plan, transforms, n);
    size_t length = depth ? plan->levels[depth - 1].stride : n;
    double *top_table = depth ? fft_doubles(memory, 2 * n / length) : NULL;
    double *own_table = fft_doubles(memory, 2 * nodes.count * length); /* levels have a root for each node they add */
    pool mark = *memory;
    uint32_t *turns = pool_bytes(memory, (MOST_RADIX + n / length + nodes.count * length / 2) * sizeof *turns);
    if (memory->failed) return false;

    uint32_t odd = odd_radix_of(n);
    for (uint32_t k = 0; k < odd; k++) turns[k] = k;
    unit_circle circle;
    unit_circle_make(&circle);
    roots_of_unity(&circle, plan->cosines, plan->sines, turns, odd, odd);

    turns[0] = 1;
    for (size_t i = 0, k = 1, count = 1; i < levels; i++) { /* of a level's k nodes, it has `count` */
        fft_level *level = &plan->levels[i];
        if (i == depth) {
            count = nodes.count;
            memmove(turns, turns + nodes.first, count * sizeof *turns);
        }
        size_t width = i < plan->depth ? 1 : transforms->lanes;
        double *roots = (i < depth ? top_table : own_table) + 2 * count; /* which aligns the leaves' vectors */
        fill_roots(&circle, roots, turns, count, level->radix, (uint32_t)(c * k * level->radix), width,
                   i < plan->depth ? 1 : k * width / n);
        level->roots = roots;
        if (i + 1 < levels) descend(turns, count, c * k, level->radix);
        k *= level->radix;
        count *= level->radix;
    }
    pool_rewind(memory, mark);
    return true;
}
