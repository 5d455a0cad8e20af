/* INLINE marks a function of an inner loop, whose constant arguments let the compiler unroll it where it is called. */
#pragma once

#ifdef NDEBUG
#define INLINE static inline __attribute__((always_inline))
#else /* A checked build is never timed, and inlining would double the time that its sanitizers take to compile. */
#define INLINE static inline
#endif
