/* The two row kernels of kernel.h in mulx, adcx and adox (x86-64, System V), for both word sizes.
 *
 * A row is cut into runs. Inside a run, CF and OF carry two independent chains of additions. At its
 * end both are folded into the carry word, which cannot overflow, so loop control may use the flags. */
#if defined(__x86_64__) && defined(__ELF__)

#if WORD_BITS == 64
#define W 8
#define AX %rax
#define BX %rbx
#define CX %rcx
#define DX %rdx
#define BP %rbp
#define R(n) %r##n
#else
#define W 4
#define AX %eax
#define BX %ebx
#define CX %ecx
#define DX %edx
#define BP %ebp
#define R(n) %r##n##d
#endif

/* Adds CF and OF to \carry. Clobbers \spare. */
.macro FOLD carry, spare
    mov     $0, \spare
    adcx    \spare, \carry
    adox    \spare, \carry
.endm

/* \sum = t[j] + x[j] * DX + \in, with the high word left in \out. */
.macro START j, sum, in, out
    mulx    \j*W(%rsi), \sum, \out
    adcx    \in, \sum
    adox    \j*W(%rdi), \sum
.endm

/* t[j] = \sum + y[j] * DX + \in, with the high word left in \out. Clobbers \in. */
.macro FINISH j, sum, in, out
    adox    \in, \sum
    mulx    \j*W(%rcx), \in, \out
    adcx    \in, \sum
    mov     \sum, \j*W(%rdi)
.endm

/* Applies \step to words j, j+1, ..., one for each register in the list. The carry alternates
 * between \in and \out, so after an even count it is back in \in. */
.macro EACH step, j, in, out, sum, rest:vararg
    \step   \j, \sum, \in, \out
.ifnb \rest
    EACH    \step, (\j+1), \out, \in, \rest
.endif
.endm

.macro START_AND_STORE j, sum, in, out
    START   \j, \sum, \in, \out
    mov     \sum, \j*W(%rdi)
.endm

/* One product over \n words. Carry in AX. */
.macro RUN1 n, sums:vararg
    xor     R(8), R(8)
    EACH    START_AND_STORE, 0, AX, R(8), \sums
.if \n == 1
    mov     R(8), AX
.endif
    FOLD    AX, R(8)
    add     $\n*W, %rdi
    add     $\n*W, %rsi
.endm

#define U -8(%rsp)
#define V -16(%rsp)
#define LENGTH -24(%rsp)
#define RUNS_END -32(%rsp)

/* Two products over \n words, whose sums stay in registers between them. Carries in AX and BX. */
.macro RUN2 n, sums:vararg
    mov     U, DX
    xor     BP, BP
    EACH    START, 0, AX, BP, \sums
.if \n == 1
    mov     BP, AX
.endif
    FOLD    AX, BP
    mov     V, DX
    xor     BP, BP
    EACH    FINISH, 0, BX, BP, \sums
.if \n == 1
    mov     BP, BX
.endif
    FOLD    BX, BP
    add     $\n*W, %rdi
    add     $\n*W, %rsi
    add     $\n*W, %rcx
.endm

.macro FUNCTION name
    .globl  \name
    .hidden \name
    .type   \name, @function
    .p2align 6
\name:
.endm

    .text

/* word addmul_1_adx(word *t [rdi], const word *x [rsi], word u [rdx], size_t length [rcx]) */
FUNCTION addmul_1_adx
    xor     %eax, %eax
    mov     %rcx, %r11
    shr     $3, %r11
    jz      4f
    .p2align 4
8:  RUN1    8, R(9), R(10), R(9), R(10), R(9), R(10), R(9), R(10)
    dec     %r11
    jnz     8b
4:  test    $4, %cl
    jz      2f
    RUN1    4, R(9), R(10), R(9), R(10)
2:  test    $2, %cl
    jz      1f
    RUN1    2, R(9), R(10)
1:  test    $1, %cl
    jz      0f
    RUN1    1, R(9)
0:  ret
    .size   addmul_1_adx, .-addmul_1_adx

/* dword addmul_2_adx(word *t [rdi], const word *x [rsi], word u [rdx], const word *y [rcx], word v [r8],
 *                size_t length [r9]) */
FUNCTION addmul_2_adx
    push    %rbx
    push    %rbp
    push    %r12
    push    %r13
    push    %r14
    push    %r15
    mov     DX, U
    mov     R(8), V
    mov     %r9, LENGTH
    xor     %eax, %eax
    xor     %ebx, %ebx
    and     $-8, %r9
    jz      4f
    lea     (%rdi,%r9,W), %r9
    mov     %r9, RUNS_END
    .p2align 4
8:  RUN2    8, R(8), R(9), R(10), R(11), R(12), R(13), R(14), R(15)
    cmp     RUNS_END, %rdi
    jne     8b
4:  testb   $4, LENGTH
    jz      2f
    RUN2    4, R(8), R(9), R(10), R(11)
2:  testb   $2, LENGTH
    jz      1f
    RUN2    2, R(8), R(9)
1:  testb   $1, LENGTH
    jz      0f
    RUN2    1, R(8)
0:  xor     %edx, %edx      /* A 128-bit dword returns in rdx:rax, a 64-bit one in rax alone. */
    add     %rbx, %rax
    setc    %dl
    pop     %r15
    pop     %r14
    pop     %r13
    pop     %r12
    pop     %rbp
    pop     %rbx
    ret
    .size   addmul_2_adx, .-addmul_2_adx

#endif

#if defined(__ELF__)
    .section .note.GNU-stack, "", %progbits
#endif
