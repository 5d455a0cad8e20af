/* The transform, compiled for AVX2. */
#ifdef __x86_64__
#define LANES_AVX2
#include "engine/fft/transform/carry.h"

const fft_kernel fft_avx2 = FFT_KERNEL(ISA_AVX2);
#endif
