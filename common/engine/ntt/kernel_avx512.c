#ifdef __x86_64__
#define LANES_AVX512
#include "engine/ntt/read_digits.h"

const ntt_kernel ntt_avx512 = NTT_KERNEL(ISA_IFMA);
#endif
