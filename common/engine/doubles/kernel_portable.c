/* table.h, compiled for any CPU, and the choice among the kernels. */
#include "engine/doubles/table.h"

static const doubles_kernel doubles_portable = DOUBLES_KERNEL(ISA_PORTABLE);

const doubles_kernel *doubles_kernel_select(isa ceiling) {
#ifdef __x86_64__
    extern const doubles_kernel doubles_avx2, doubles_avx512;
    if (isa_allowed(ISA_IFMA, ceiling)) return &doubles_avx512;
    if (isa_allowed(ISA_AVX2, ceiling)) return &doubles_avx2;
#endif
    (void)ceiling;
    return &doubles_portable;
}
