#include "cli/options.h"

static const char usage[] =
    "Commands:\n"
    "  list      name the engines, one a line\n"
    "  eval      answer lines of arithmetic, from --input FILE or standard input\n"
    "  bench     time one operation, and print one line of JSON\n"
    "  machine   describe the hardware and this build, as JSON\n"
    "  parameters  time a multiply-add, a transfer and a barrier, as JSON. Takes --threads, --cpus and --kernel\n"
    "\n"
    "Flags of eval and bench:\n"
    "  --alg NAME      the engine (default %s)\n"
    "  --exp METHOD    window (default), bin (right-to-left binary) or sdr (signed digits)\n"
    "  --kernel SET    the highest instruction set to use: portable, adx, avx2 or ifma\n"
    "                  (default: the best that the CPU has)\n"
    "  --threads P     OpenMP threads, up to 1024 (default: OMP_NUM_THREADS, else the usable cores).\n"
    "                  MPI ranks are counted by the launcher\n"
    "  --cpus LIST     bind each host's workers to these CPUs in turn, such as 0,2,4-7, or 'any' for no\n"
    "                  binding (default: bench gives each a core, unless you have bound them yourself)\n"
    "  --block Q       pshs: columns in a task block (default: words / workers)\n"
    "  --batch K       pfios, pshs: words of m in a message (default: tuned; 1 is the published scheme)\n"
    "  --delay-ns D    pfios, pshs: make every transfer between workers arrive D ns later\n"
    "  --blocking      MPI: wait in MPI_Wait instead of polling. For simulators, and ranks with a core each\n"
    "  --method NAME   auto: best (default), or force words, digits52 or ntt, on every thread that it can use\n"
    "\n"
    "Flags of eval:\n"
    "  --input FILE    read this file. Use it under MPI: launchers may abort on long standard input\n"
    "\n"
    "Lines of eval, in hexadecimal of up to 2^24 bits, with N odd; # starts a comment:\n"
    "  mul A B N       A*B mod N\n"
    "  exp B E N       B^E mod N\n"
    "\n"
    "Flags of bench:\n"
    "  --op OP         mul (default): a chain of products; exp: whole exponentiations with their set-up\n"
    "  --bits B        length of the modulus, from 2 to 2^24 (default 2048)\n"
    "  --exp-bits E    length of the exponent (default: --bits)\n"
    "  --seed S        chooses the operands (default 1)\n"
    "  --samples K     how many times to measure (default 5)\n"
    "  --min-time T    repeat the operation until a sample takes about T seconds (default 0.05)\n"
    "  --profile       also take samples that split each worker's time by activity\n"
    "  --print-case    print the operands as an eval line, and time nothing\n"
    "\n"
    "Exit status: 0 success, 1 failure, 2 bad usage or input.\n"
    "This is a measuring tool. It is not constant-time, and must not guard real secrets.\n";

void print_help(const program *self) {
    printf("%s: %s\n\nUsage: %s%s COMMAND [FLAGS]\n\n", self->name, self->about, self->launch, self->name);
    printf(usage, self->default_engine);
    printf("\nExamples:\n"
           "  echo 'exp 2 10 3e9' | %s%s eval\n"
           "  %s%s bench --op exp --bits 26880 --exp-bits 1024\n",
           self->launch, self->name, self->launch, self->name);
}
