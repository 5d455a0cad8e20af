/* The word kernels: the two inner loops in which every word-level engine spends its time. */
#pragma once

#include "base/word.h"
#include "kernel/isa.h"

/* In both rows `length` may be 0, and t overlaps no input. */
typedef struct kernel {
    isa set;
    /* t[0..length) += x * u. Returns the carry. */
    word (*addmul_1)(word *t, const word *x, word u, size_t length);
    /* t[0..length) += x * u + y * v. Returns the carry, which is below 2^(w+1). */
    dword (*addmul_2)(word *t, const word *x, word u, const word *y, word v, size_t length);
} kernel;

/* The fastest kernel that the CPU and the ceiling allow. */
const kernel *kernel_select(isa ceiling);

/* On the portable kernel, engines keep the loops that their papers print. */
static inline bool kernel_is_tuned(const kernel *rows) { return rows->set != ISA_PORTABLE; }
