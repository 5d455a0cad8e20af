/* Five to eight rows at a time in mulx, adcx and adox (x86-64, System V, 64-bit words). adx.h describes them.
 *
 * r8 and those after it hold a window of the running sum. A step multiplies one word of x by all the words of y,
 * lets the window's lowest word go, and moves the rest down a register as a side effect of adding. So
 * memory is touched once a step. */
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

.macro STEPS j, width
.if \j < \width
    STEP    \j, \width
    STEPS   (\j+1), \width
.endif
.endm

/* Each x[j] times the words below it. */
.macro TRIANGLE_STEPS j, width
.if \j < \width
    STEP    \j, \j
    TRIANGLE_STEPS (\j+1), \width
.endif
.endm

/* Makes each m in turn, keeps it, and adds its product with the first words of n. */
.macro MAKE_M j, width
.if \j < \width
    mov     %r8, %rbx
    mov     %r8, %rdx
    imul    N0, %rdx
    mov     %rdx, M+\j*8(%rsp)
    xor     %ebp, %ebp
    mulx    (X), %rax, %r8
    adcx    %rax, %rbx
    CHAIN   0, (\width-1), X, WINDOW
    MAKE_M  (\j+1), \width
.endif
.endm

.macro DIAGONAL j, width
.if \j < \width
    mov     \j*8(X), %rdx
    mulx    %rdx, %rax, %rdx
    FROM_T  mov, (2*\j), %r8, %r9
    adcx    %r8, %r8
    adcx    %r9, %r9
    adox    %rax, %r8
    adox    %rdx, %r9
    TO_T    (2*\j), %r8, %r9
    DIAGONAL (\j+1), \width
.endif
.endm

/* Steps through the rest of x, after a function's own first block. */
.macro REMAINING_STEPS width
    jmp     2f
    .p2align 4
1:  STEPS   0, \width
2:  add     $8*\width, X
    add     $8*\width, T
    cmp     X_END, X
    jne     1b
.endm

.macro FUNCTION name
    .globl  \name
    .hidden \name
    .type   \name, @function
    .p2align 6
\name:
.endm

.macro ENTER name
    FUNCTION \name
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

.macro CLEAR registers:vararg
.irp register, \registers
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

/* The four functions for one width, which is the number of registers in the window. */
.macro BLOCKS width, window:vararg

/* void block_multiply_W(word *t, const word *x, size_t length, const word *y) */
    ENTER   block_multiply_\width
    CLEAR   \window
    sub     $8*\width, X
    sub     $8*\width, T
    REMAINING_STEPS \width
    TO_T    0, \window
    LEAVE   block_multiply_\width

/* void block_square_W(word *t, const word *x, size_t length) */
    ENTER   block_square_\width
    mov     X, Y
    CLEAR   \window
    TRIANGLE_STEPS 1, \width
    REMAINING_STEPS \width
    TO_T    0, \window
    LEAVE   block_square_\width

/* word block_reduce_W(word *t, const word *n, size_t length, word n0, word carry) */
    ENTER   block_reduce_\width
    mov     %rcx, N0
    mov     %r8, CARRY
    FROM_T  mov, 0, \window
    MAKE_M  0, \width
    lea     M(%rsp), Y
    REMAINING_STEPS \width
    xor     %eax, %eax
    btq     $0, CARRY
    FROM_T  adc, 0, \window
    setc    %al
    TO_T    0, \window
    LEAVE   block_reduce_\width

/* word block_add_diagonal_W(word *t, const word *x, size_t length). CF doubles and OF adds, all the way up. */
    FUNCTION block_add_diagonal_\width
    mov     %rdx, %rcx
    xor     %eax, %eax
1:  DIAGONAL 0, \width
    lea     8*\width(X), X
    lea     16*\width(T), T
    lea     -\width(%rcx), %rcx
    jrcxz   2f
    jmp     1b
2:  mov     %rcx, %rax
    adcx    %rcx, %rax
    adox    %rcx, %rax
    ret
    .size   block_add_diagonal_\width, .-block_add_diagonal_\width
.endm

    .text
    BLOCKS  5, %r8, %r9, %r10, %r11, %r12
    BLOCKS  6, %r8, %r9, %r10, %r11, %r12, %r13
    BLOCKS  7, %r8, %r9, %r10, %r11, %r12, %r13, %r14
    BLOCKS  8, WINDOW

#endif

#if defined(__ELF__)
    .section .note.GNU-stack, "", %progbits
#endif
