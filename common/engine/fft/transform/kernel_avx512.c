/* The transform, compiled for AVX-512. */
#ifdef __x86_64__
#define LANES_AVX512
#include "engine/fft/transform/carry.h"

const fft_kernel fft_avx512 = FFT_KERNEL(ISA_IFMA);
#endif
