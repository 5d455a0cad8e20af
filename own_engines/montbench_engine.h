/* All that an engine of your own sees of montbench. docs/research.md walks through it.
 * A source that is written for version 1 keeps working in every later release.
 *
 * A number is an array of words, least significant first. The modulus N has s words. It is odd and at least 3, and
 * may have any length. A residue is a number below N, also of s words. An element is a residue in the form that
 * the engine likes, such as x*R mod N. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MB_ENGINE_VERSION 1

#ifndef MB_WORD_BITS /* the build sets it from the spec's `word` */
#define MB_WORD_BITS 64
#endif

#if MB_WORD_BITS == 32
typedef uint32_t mb_word;
typedef uint64_t mb_double_word;
#else
typedef uint64_t mb_word;
__extension__ typedef unsigned __int128 mb_double_word;
#endif

#pragma GCC visibility push(default)

/* One worker's use of the engine for one modulus. Several can be open at once, so keep no state in globals. */
typedef struct mb_context mb_context;

/* A whole number that a spec can sweep under `parameters`, and `--parameter NAME=VALUE` can set. */
typedef struct mb_parameter {
    const char *name; /* up to 32 small letters, digits and _, with a letter first */
    uint64_t preset;  /* its value where none is given */
    uint64_t least, most;
} mb_parameter;

enum { MB_MOST_PARAMETERS = 16 };

typedef struct mb_engine {
    int version; /* MB_ENGINE_VERSION */
    /* If true, every worker of a team makes each call below with the same values, and each must get the result. */
    bool uses_team;

    /* Returns the engine's state, which is `self` in all later calls. n lasts as long as that. */
    void *(*prepare)(mb_context *ctx, const mb_word *n, size_t s);
    /* The element of the product of a's and b's residues. Any two of r, a and b may be the same array. */
    void (*multiply)(void *self, mb_word *r, const mb_word *a, const mb_word *b);

    /* The rest may be left out. Without the first two, an element is its residue. */
    void (*to_element)(void *self, mb_word *r, const mb_word *residue);
    void (*to_residue)(void *self, mb_word *r, const mb_word *element);
    /* r may be a. */
    void (*square)(void *self, mb_word *r, const mb_word *a);
    /* In place of montbench's exponentiation. r and base are residues, and the exponent's top word is not 0. */
    void (*power)(void *self, mb_word *r, const mb_word *base, const mb_word *exponent, size_t exponent_words);
    /* Frees what did not come from mb_allocate. */
    void (*release)(void *self);
    /* Whether it can run on so many workers. Other counts are skipped. Without this, it must take any. */
    bool (*takes_workers)(int workers);
    /* A product's work grows as s to this power: 2 for schoolbook rows, and 1.585 for Karatsuba. For weak scaling. */
    double growth;
    /* Its own settings. The list ends with {0}. */
    const mb_parameter *parameters;
} mb_engine;

/* Your file defines this. */
extern const mb_engine montbench_engine;

/* Zeroed, aligned to a cache line, and freed with the context. Never NULL: the launch ends if memory runs out. */
void *mb_allocate(mb_context *ctx, size_t bytes);

/* In prepare, if an element needs other than s words. montbench copies an element word by word. */
void mb_set_element_words(mb_context *ctx, size_t words);

/* The value of one of the engine's parameters. It is within the declared range. */
uint64_t mb_parameter_value(mb_context *ctx, const char *name);

/* r = a + b and r = a - b, which return the carry and the borrow. r may be a or b. */
mb_word mb_add(mb_word *r, const mb_word *a, const mb_word *b, size_t words);
mb_word mb_subtract(mb_word *r, const mb_word *a, const mb_word *b, size_t words);

/* Negative, zero or positive as a is below, equal to or above b. */
int mb_compare(const mb_word *a, const mb_word *b, size_t words);

/* r[0..s) = x[0..words) mod N, by long division. r may be x. */
void mb_remainder(mb_context *ctx, mb_word *r, const mb_word *x, size_t words);

/* t[0..words) += x[0..words) * u, which returns the carry. t must not overlap x. */
typedef mb_word mb_row(mb_word *t, const mb_word *x, mb_word u, size_t words);

/* t[0..words) += x[0..words) * u + y[0..words) * v. It is faster than two single rows, and its carry can take a bit
 * more than a word. t must overlap neither x nor y. */
typedef mb_double_word mb_row2(mb_word *t, const mb_word *x, mb_word u, const mb_word *y, mb_word v, size_t words);

/* In prepare: the tuned loops that montbench's own engines use, by the spec's `kernel`. */
mb_row *mb_row_kernel(mb_context *ctx);
mb_row2 *mb_row2_kernel(mb_context *ctx);

/* The team: threads under omp:, and ranks under mpi:. Its workers, numbered from 0, stand in a ring. */
int mb_worker(mb_context *ctx);
int mb_workers(mb_context *ctx);

/* Workers talk in rounds. All of them end a round together by mb_gather or mb_barrier, and a call that has sent or
 * received must do so before it returns. In prepare, they all reserve the same room: for the words that one of them
 * sends on one channel in a round, and for those that it gives to one gather. */
void mb_reserve(mb_context *ctx, size_t channel_words, size_t gather_words);

/* all[t * words ...] = worker t's mine[0..words), on every worker. The two must not overlap. */
void mb_gather(mb_context *ctx, mb_word *all, const mb_word *mine, size_t words);

/* The same in two steps, as MPI_Iallgather and MPI_Wait. Between them a worker may compute, but neither talk nor use
 * `all`. */
void mb_gather_start(mb_context *ctx, mb_word *all, const mb_word *mine, size_t words);
void mb_gather_finish(mb_context *ctx);

typedef enum {
    MB_TO_NEXT,     /* from each worker to the one above it, and from the last to worker 0 */
    MB_TO_PREVIOUS, /* the other way round */
    MB_FROM_LEADER  /* from worker 0 to all the others */
} mb_channel;

/* For two workers or more. A send copies its words, and never waits. Each message must be received in its round, in
 * order, and with the length that it was sent with. */
void mb_send(mb_context *ctx, mb_channel way, const mb_word *data, size_t words);
void mb_receive(mb_context *ctx, mb_channel way, mb_word *data, size_t words);

/* As MPI_Bsend and MPI_Recv, with any other worker. The same rules hold: the order is that between these two workers,
 * and all that a worker sends in this way counts as one more channel. */
void mb_send_to(mb_context *ctx, int worker, const mb_word *data, size_t words);
void mb_recv_from(mb_context *ctx, int worker, mb_word *data, size_t words);

/* Returns once every worker has called it. It ends a round, as mb_gather does. */
void mb_barrier(mb_context *ctx);

/* As MPI_Alltoall, between rounds: block t of `in` = this worker's block of worker t's `out`. The two must not overlap.
 * It needs no reservation. */
void mb_alltoall(mb_context *ctx, void *in, const void *out, size_t block_bytes);

/* Names what this worker computes from now on, in the timeline of `montbench trace`. NULL ends the phase. A timeline
 * has room for 16 names of 31 bytes. When nothing is traced, this returns at once. */
void mb_phase(mb_context *ctx, const char *name);

#pragma GCC visibility pop
