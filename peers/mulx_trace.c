/* With the processor's trap flag set, every instruction raises SIGTRAP, and the handler reads the next one. */
#include "mulx_trace.h"

#if defined(__x86_64__) && defined(__linux__)
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <ucontext.h>

enum { TRAP_FLAG = 0x100 };

static volatile sig_atomic_t found, is_tracing;

static void step(int signal, siginfo_t *info, void *interrupted) {
    (void)signal;
    (void)info;
    greg_t *registers = ((ucontext_t *)interrupted)->uc_mcontext.gregs;
    const uint8_t *code = NULL;
    memcpy((void *)&code, &registers[REG_RIP], sizeof code);
    /* Intel's manual writes mulx as VEX.F2.0F38 F6. */
    bool is_mulx = code[0] == 0xc4 && (code[1] & 0x1f) == 2 && (code[2] & 3) == 3 && code[3] == 0xf6;
    if (is_mulx || found == MULX_UNKNOWN) found = is_mulx ? MULX_USED : MULX_UNUSED;
    if (is_mulx || !is_tracing) registers[REG_EFL] &= ~TRAP_FLAG;
}

mulx_use mulx_trace(void (*work)(void)) {
    sigset_t only_trap;
    sigset_t mask;
    struct sigaction action;
    sigemptyset(&only_trap);
    sigaddset(&only_trap, SIGTRAP);
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = step, .sa_flags = SA_SIGINFO}, &action);
    sigprocmask(SIG_UNBLOCK, &only_trap, &mask);
    found = MULX_UNKNOWN;
    is_tracing = true;
    /* The stack pointer first steps over the red zone. */
    __asm__ volatile("sub $128, %%rsp; pushfq; orq %0, (%%rsp); popfq; add $128, %%rsp"
                     :
                     : "i"(TRAP_FLAG)
                     : "cc", "memory");
    work();
    is_tracing = false;
    sigprocmask(SIG_SETMASK, &mask, NULL);
    sigaction(SIGTRAP, &action, NULL);
    return (mulx_use)found;
}
#else
mulx_use mulx_trace(void (*work)(void)) {
    (void)work;
    return MULX_UNKNOWN;
}
#endif
