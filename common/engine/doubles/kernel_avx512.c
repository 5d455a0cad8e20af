/* table.h, compiled for AVX-512. */
#ifdef __x86_64__
#define LANES_AVX512
#include "engine/doubles/table.h"

const doubles_kernel doubles_avx512 = DOUBLES_KERNEL(ISA_IFMA);
#endif
