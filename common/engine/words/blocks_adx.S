/* Eight rows at a time in mulx, adcx and adox (x86-64, System V, 64-bit words). words.c declares them.
 *
 * r8 to r15 hold a window of the running sum. A step multiplies one word of x by the eight words of y,
 * lets the window's lowest word go, and moves the rest down a register as a side effect of adding. So
 * memory is touched once for every eight products. */
#if defined(__x86_64__) && defined(__ELF__) && WORD_BITS == 64

#define T %rdi
#define X %rsi
#define Y %rcx
#define ZERO %rbp
#define WINDOW %r8, %r9, %r10, %r11, %r12, %r13, %r14, %r15

/* Below the stack pointer, in the red zone. */
#define M -64
#define X_END -72(%rsp)
#define N0 -80(%rsp)
#define CARRY -88(%rsp)

/* With product k's high word in \high, adds in the next \left products and the window above them. */
.macro CHAIN k, left, y, high, next, rest:vararg
.if \left == 0
    adcx    ZERO, \high
    adox    ZERO, \high
.else
    adox    \next, \high
    mulx    (\k+1)*8(\y), %rax, \next
    adcx    %rax, \high
    CHAIN   (\k+1), (\left-1), \y, \next, \rest
.endif
.endm

/* Adds x[j] * y[0..width) and t[j] to the window, and stores its lowest word in t[j]. */
.macro STEP j, width
    mov     \j*8(X), %rdx
    xor     %ebp, %ebp
    mov     %r8, %rbx
    mulx    (Y), %rax, %r8
    adcx    %rax, %rbx
    adox    \j*8(T), %rbx
    mov     %rbx, \j*8(T)
    CHAIN   0, (\width-1), Y, WINDOW
.endm

/* Steps through x[8..) after a function's own first eight. */
.macro REMAINING_STEPS
    jmp     2f
    .p2align 4
1:
.irp j, 0, 1, 2, 3, 4, 5, 6, 7
    STEP    \j, 8
.endr
2:  add     $64, X
    add     $64, T
    cmp     X_END, X
    jne     1b
.endm

.macro ENTER name
    .globl  \name
    .hidden \name
    .type   \name, @function
    .p2align 6
\name:
.irp saved, %rbx, %rbp, %r12, %r13, %r14, %r15
    push    \saved
.endr
    lea     (X,%rdx,8), %rax
    mov     %rax, X_END
.endm

.macro LEAVE name
.irp saved, %r15, %r14, %r13, %r12, %rbp, %rbx
    pop     \saved
.endr
    ret
    .size   \name, .-\name
.endm

.macro CLEAR_WINDOW
.irp register, WINDOW
    xor     \register, \register
.endr
.endm

/* Applies an instruction from t[j], t[j+1], ... to each register, or stores each there. */
.macro FROM_T instruction, j, register, rest:vararg
    \instruction \j*8(T), \register
.ifnb \rest
    FROM_T  \instruction, (\j+1), \rest
.endif
.endm

.macro TO_T j, register, rest:vararg
    mov     \register, \j*8(T)
.ifnb \rest
    TO_T    (\j+1), \rest
.endif
.endm

    .text

/* void block_multiply(word *t, const word *x, size_t length, const word *y) */
    ENTER   block_multiply
    CLEAR_WINDOW
    sub     $64, X
    sub     $64, T
    REMAINING_STEPS
    TO_T    0, WINDOW
    LEAVE   block_multiply

/* void block_square(word *t, const word *x, size_t length) */
    ENTER   block_square
    mov     X, Y
    CLEAR_WINDOW
.irp j, 1, 2, 3, 4, 5, 6, 7
    STEP    \j, \j
.endr
    REMAINING_STEPS
    TO_T    0, WINDOW
    LEAVE   block_square

/* word block_reduce(word *t, const word *n, size_t length, word n0, word carry) */
    ENTER   block_reduce
    mov     %rcx, N0
    mov     %r8, CARRY
    FROM_T  mov, 0, WINDOW
.irp j, 0, 1, 2, 3, 4, 5, 6, 7
    mov     %r8, %rbx
    mov     %r8, %rdx
    imul    N0, %rdx
    mov     %rdx, M+\j*8(%rsp)
    xor     %ebp, %ebp
    mulx    (X), %rax, %r8
    adcx    %rax, %rbx
    CHAIN   0, 7, X, WINDOW
.endr
    lea     M(%rsp), Y
    REMAINING_STEPS
    xor     %eax, %eax
    btq     $0, CARRY
    FROM_T  adc, 0, WINDOW
    setc    %al
    TO_T    0, WINDOW
    LEAVE   block_reduce

/* void block_add_diagonal(word *t, const word *x, size_t length). CF doubles and OF adds, all the way up. */
    .globl  block_add_diagonal
    .hidden block_add_diagonal
    .type   block_add_diagonal, @function
    .p2align 6
block_add_diagonal:
    mov     %rdx, %rcx
    xor     %eax, %eax
1:
.irp j, 0, 1, 2, 3
    mov     \j*8(X), %rdx
    mulx    %rdx, %rax, %rdx
    FROM_T  mov, (2*\j), %r8, %r9
    adcx    %r8, %r8
    adcx    %r9, %r9
    adox    %rax, %r8
    adox    %rdx, %r9
    TO_T    (2*\j), %r8, %r9
.endr
    lea     32(X), X
    lea     64(T), T
    lea     -4(%rcx), %rcx
    jrcxz   2f
    jmp     1b
2:  ret
    .size   block_add_diagonal, .-block_add_diagonal

#endif

#if defined(__ELF__)
    .section .note.GNU-stack, "", %progbits
#endif
