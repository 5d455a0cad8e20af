#include "kernel/kernel.h"

static word addmul_1_portable(word *t, const word *x, word u, size_t length) {
    word carry = 0;
    for (size_t j = 0; j < length; j++) t[j] = multiply_add(x[j], u, t[j], &carry);
    return carry;
}

static dword addmul_2_portable(word *t, const word *x, word u, const word *y, word v, size_t length) {
    word x_carry = 0;
    word y_carry = 0;
    for (size_t j = 0; j < length; j++) t[j] = multiply_add(y[j], v, multiply_add(x[j], u, t[j], &x_carry), &y_carry);
    return (dword)x_carry + y_carry;
}

#if defined(__x86_64__) && defined(__ELF__)
#define HAVE_ROWS_ADX
word addmul_1_adx(word *t, const word *x, word u, size_t length);
dword addmul_2_adx(word *t, const word *x, word u, const word *y, word v, size_t length);
#endif

const kernel *kernel_select(isa ceiling) {
    static const kernel fastest_first[] = {
#ifdef HAVE_ROWS_ADX
        {ISA_ADX, addmul_1_adx, addmul_2_adx},
#endif
        {ISA_PORTABLE, addmul_1_portable, addmul_2_portable},
    };
    size_t i = 0;
    while (i + 1 < COUNT_OF(fastest_first) && !isa_allowed(fastest_first[i].set, ceiling)) i++;
    return &fastest_first[i];
}
