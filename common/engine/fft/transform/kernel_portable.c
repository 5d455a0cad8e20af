/* The transform, compiled for any CPU, and the choice among the kernels. */
#include "engine/fft/transform/carry.h"

static const fft_kernel fft_portable = FFT_KERNEL(ISA_PORTABLE);

const fft_kernel *fft_kernel_select(isa ceiling) {
#ifdef __x86_64__
    extern const fft_kernel fft_avx2, fft_avx512;
    if (isa_allowed(ISA_IFMA, ceiling)) return &fft_avx512;
    if (isa_allowed(ISA_AVX2, ceiling)) return &fft_avx2;
#endif
    (void)ceiling;
    return &fft_portable;
}
