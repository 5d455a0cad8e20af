#include "engine/ntt/read_digits.h"

static const ntt_kernel ntt_portable = NTT_KERNEL(ISA_PORTABLE);

const ntt_kernel *ntt_kernel_select(isa ceiling) {
#ifdef __x86_64__
    extern const ntt_kernel ntt_avx2, ntt_avx512;
    if (isa_allowed(ISA_IFMA, ceiling)) return &ntt_avx512;
    if (isa_allowed(ISA_AVX2, ceiling)) return &ntt_avx2;
#endif
    (void)ceiling;
    return &ntt_portable;
}
