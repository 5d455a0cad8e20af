#include "number/words.h"

#if defined(__x86_64__) && WORD_BITS == 64
/* Compilers do not keep a carry in the flag across a loop, which makes the C below three times slower. */
#define CARRY_LOOP(instruction, r, a, b, quads, carry)                                                                 \
    __asm__ volatile("clc\n1:\n"                                                                                       \
                     ".irp at,0,8,16,24\n"                                                                             \
                     "mov \\at(%[x]), %[c]\n" instruction " \\at(%[y]), %[c]\n"                                        \
                     "mov %[c], \\at(%[z])\n"                                                                          \
                     ".endr\n"                                                                                         \
                     "lea 32(%[x]), %[x]\nlea 32(%[y]), %[y]\nlea 32(%[z]), %[z]\n"                                    \
                     "dec %[n]\njnz 1b\n"                                                                              \
                     "mov $0, %[c]\nadc $0, %[c]"                                                                      \
                     : [z] "+r"(r), [x] "+r"(a), [y] "+r"(b), [n] "+r"(quads), [c] "=&r"(carry)                        \
                     :                                                                                                 \
                     : "cc", "memory")
#endif

word words_add(word *r, const word *a, const word *b, size_t length) {
    word carry = 0;
#ifdef CARRY_LOOP
    size_t quads = length / 4;
    if (quads) CARRY_LOOP("adc", r, a, b, quads, carry);
    length %= 4;
#endif
    for (size_t j = 0; j < length; j++) {
        dword sum = (dword)a[j] + b[j] + carry;
        r[j] = (word)sum;
        carry = high_word(sum);
    }
    return carry;
}

word words_sub(word *r, const word *a, const word *b, size_t length) {
    word borrow = 0;
#ifdef CARRY_LOOP
    size_t quads = length / 4;
    if (quads) CARRY_LOOP("sbb", r, a, b, quads, borrow);
    length %= 4;
#endif
    for (size_t j = 0; j < length; j++) {
        dword difference = (dword)a[j] - b[j] - borrow;
        r[j] = (word)difference;
        borrow = high_word(difference) & 1;
    }
    return borrow;
}

void words_negate(word *r, const word *a, size_t length) {
    for (size_t j = 0; j < length; j++) r[j] = ~a[j];
    words_add_carry(r, length, 1);
}

int words_compare(const word *a, const word *b, size_t length) {
    while (length--)
        if (a[length] != b[length]) return a[length] < b[length] ? -1 : 1;
    return 0;
}

/* In both, the bits that cross into another word move in two shifts, since C has none by the whole width. */
word words_shift_left(word *r, const word *a, size_t length, unsigned shift) {
    word spill = 0;
    for (size_t j = 0; j < length; j++) {
        word here = a[j];
        r[j] = here << shift | spill;
        spill = here >> 1 >> (WORD_BITS - 1 - shift);
    }
    return spill;
}

void words_shift_right(word *r, const word *a, size_t length, unsigned shift) {
    if (!length) return;
    for (size_t j = 0; j + 1 < length; j++) r[j] = a[j] >> shift | a[j + 1] << 1 << (WORD_BITS - 1 - shift);
    r[length - 1] = a[length - 1] >> shift;
}
