#ifdef __x86_64__
#define LANES_AVX2
#include "engine/ntt/read_digits.h"

const ntt_kernel ntt_avx2 = NTT_KERNEL(ISA_AVX2);
#endif
