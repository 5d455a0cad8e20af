/* Instruction sets, found at run time so that one binary serves every node of a cluster. */
#pragma once

#include <stdbool.h>

typedef enum { ISA_PORTABLE, ISA_ADX, ISA_AVX2, ISA_IFMA, ISA_COUNT } isa;

extern const char *const isa_names[ISA_COUNT];

bool isa_available(isa set);

/* Whether `set` may be used: the CPU has it, and it is not above the user's ceiling. */
static inline bool isa_allowed(isa set, isa ceiling) { return set <= ceiling && isa_available(set); }
