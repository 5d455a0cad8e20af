/* Whole Montgomery products of one to seven words, with the running sum in registers (x86-64, System V, 64-bit
 * words, ADX). At these lengths a loop or a call for each row would cost as much as the row. adx.h describes them:
 *     void short_product_S(word *r, const word *a, const word *b, const word *n, word n0) */
#if defined(__x86_64__) && defined(__ELF__) && WORD_BITS == 64

#define A %rsi
#define B %r8
#define N %rcx
#define LOW %rax
#define HIGH %rdi

/* Below the stack pointer, in the red zone. */
#define R -8(%rsp)
#define N0 -16(%rsp)

/* Adds x[j..) * rdx to the registers, of which the last two take only carries. */
.macro ADD_ROW x, j, this, next, rest:vararg
.ifnb \rest
    mulx    \j*8(\x), LOW, HIGH
    adcx    LOW, \this
    adox    HIGH, \next
    ADD_ROW \x, (\j+1), \next, \rest
.else
    mov     $0, %eax
    adox    LOW, \next
    adcx    LOW, \this
    adcx    LOW, \next
.endif
.endm

/* Each row leaves its lowest register zero, and that becomes the highest of the next. */
.macro ROWS s, i, lowest, rest:vararg
.if \i < \s
    mov     \i*8(B), %rdx
    xor     %eax, %eax
    ADD_ROW A, 0, \lowest, \rest
    mov     \lowest, %rdx
    imul    N0, %rdx
    xor     %eax, %eax
    ADD_ROW N, 0, \lowest, \rest
    ROWS    \s, (\i+1), \rest, \lowest
.else
    mov     R, %rdi
    clc
    SUBTRACT \s, 0, \lowest, \rest
    SELECT  \s, 0, \lowest, \rest
.endif
.endm

/* Leaves the sum in r, and the sum less n in the registers, with a borrow if that is negative. */
.macro SUBTRACT s, j, this, rest:vararg
.if \j < \s
    mov     \this, \j*8(%rdi)
    sbb     \j*8(N), \this
    SUBTRACT \s, (\j+1), \rest
.else
    sbb     $0, \this
.endif
.endm

.macro SELECT s, j, this, rest:vararg
.if \j < \s
    cmovc   \j*8(%rdi), \this
    mov     \this, \j*8(%rdi)
    SELECT  \s, (\j+1), \rest
.endif
.endm

.macro POP_ALL first, rest:vararg
.ifnb \first
    POP_ALL \rest
    pop     \first
.endif
.endm

/* The sum takes s + 2 registers: three that are free, and `saved`. */
.macro SHORT_PRODUCT s, saved:vararg
    .globl  short_product_\s
    .hidden short_product_\s
    .type   short_product_\s, @function
    .p2align 6
short_product_\s:
.ifnb \saved
.irp register, \saved
    push    \register
    xor     \register, \register
.endr
.endif
    mov     %rdi, R
    mov     %r8, N0
    mov     %rdx, B
    xor     %r9, %r9
    xor     %r10, %r10
    xor     %r11, %r11
.ifnb \saved
    ROWS    \s, 0, %r9, %r10, %r11, \saved
.else
    ROWS    \s, 0, %r9, %r10, %r11
.endif
    POP_ALL \saved
    ret
    .size   short_product_\s, .-short_product_\s
.endm

    .text
    SHORT_PRODUCT 1
    SHORT_PRODUCT 2, %rbx
    SHORT_PRODUCT 3, %rbx, %rbp
    SHORT_PRODUCT 4, %rbx, %rbp, %r12
    SHORT_PRODUCT 5, %rbx, %rbp, %r12, %r13
    SHORT_PRODUCT 6, %rbx, %rbp, %r12, %r13, %r14
    SHORT_PRODUCT 7, %rbx, %rbp, %r12, %r13, %r14, %r15

#endif

#if defined(__ELF__)
    .section .note.GNU-stack, "", %progbits
#endif
