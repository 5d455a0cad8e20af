/* The numbers that bench works on. They depend on op, bits, exp-bits and seed alone. The harness derives
 * them again by itself (docs/formats.md), so a change here would orphan every stored run. */
#pragma once

#include "cli/options.h"

typedef struct operands {
    number x, y, n; /* in the order of an eval line: A B N, or B E N */
} operands;

operands operands_make(const options *chosen, pool *memory);

/* Returns where the search for an RSA key's first or second prime starts, with a spare word. */
word *operands_prime_start(const options *chosen, unsigned which, pool *memory);

#define DIGEST_MODULUS (((uint64_t)1 << 61) - 1)
uint64_t digest_of(number x);
