#include "kernel/isa.h"

const char *const isa_names[ISA_COUNT] = {"portable", "adx", "avx2", "ifma"};

#if defined(__x86_64__) && defined(__ELF__)
#include <cpuid.h>
#include <stdatomic.h>

static unsigned detect_sets(void) {
    unsigned eax = 0;
    unsigned ebx = 0;
    unsigned ecx = 0;
    unsigned edx = 0;
    unsigned sets = 1U << ISA_PORTABLE;
    if (__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && (ebx & bit_BMI2) && (ebx & bit_ADX)) sets |= 1U << ISA_ADX;
    /* These built-ins also check that the system saves the vector registers. */
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) sets |= 1U << ISA_AVX2;
    if (__builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512ifma")) sets |= 1U << ISA_IFMA;
    return sets;
}

bool isa_available(isa set) {
    static atomic_uint known; /* cpuid takes microseconds in a virtual machine */
    unsigned sets = atomic_load_explicit(&known, memory_order_relaxed);
    if (!sets) {
        sets = detect_sets();
        atomic_store_explicit(&known, sets, memory_order_relaxed);
    }
    return sets >> set & 1;
}
#else
bool isa_available(isa set) { return set == ISA_PORTABLE; }
#endif
