/* The transform and the doubles method are exact only if every double is rounded once, to nearest, just where the
 * code says.
 *
 * The compiler is held to that by `exact_flags` in setup/binaries.mk. The processor's mode belongs to each thread, and
 * a caller may have changed it, so context_open and context_host set the default mode, and then put back what they
 * found. */
#pragma once

#include <float.h>

#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__)
#error "the transform would give wrong answers: this compiler uses fast maths, in spite of -fno-fast-math"
#endif
#if FLT_EVAL_METHOD < 0 || FLT_EVAL_METHOD == 2 || FLT_EVAL_METHOD > 64
#error "the transform would give wrong answers: this compiler keeps doubles in a wider format"
#endif
_Static_assert(sizeof 1.0 == sizeof(double), "the transform's constants must be doubles");

#ifdef __x86_64__ /* quicker than fenv.h */
typedef unsigned float_mode;

/* To nearest, with no traps, and with the one flag that our work raises: that for an inexact result. */
enum { DEFAULT_MXCSR = 0x1fa0 };

/* Loading the register is slow, and most programs have it so already. */
static inline void float_mode_restore(float_mode callers) {
    if (callers != DEFAULT_MXCSR) __asm__ volatile("ldmxcsr %0" : : "m"(callers) : "memory");
}

/* Returns what it found, the flags of past exceptions included. */
static inline float_mode float_mode_reset(void) {
    static const float_mode wanted = DEFAULT_MXCSR;
    float_mode callers = 0;
    __asm__ volatile("stmxcsr %0" : "=m"(callers) : : "memory");
    if (callers != wanted) __asm__ volatile("ldmxcsr %0" : : "m"(wanted) : "memory");
    return callers;
}
#else
#include <fenv.h>
typedef fenv_t float_mode;

static inline void float_mode_restore(float_mode callers) { fesetenv(&callers); }

static inline float_mode float_mode_reset(void) {
    float_mode callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    return callers;
}
#endif
