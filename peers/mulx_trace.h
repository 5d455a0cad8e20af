/* Whether some code really executes x86's mulx. Looking for it in a library's file would not tell: a "fat" GMP holds
 * code for many CPUs, and falls back on its generic code on one that it does not know. */
#pragma once

#include <stdbool.h>

/* Unknown on other processors, and under emulators that cannot step. */
typedef enum { MULX_UNKNOWN, MULX_UNUSED, MULX_USED } mulx_use;

/* Runs `work` one instruction at a time, at some microseconds each. */
mulx_use mulx_trace(void (*work)(void));
