/* table.h, compiled for AVX2. */
#ifdef __x86_64__
#define LANES_AVX2
#include "engine/doubles/table.h"

const doubles_kernel doubles_avx2 = DOUBLES_KERNEL(ISA_AVX2);
#endif
