/* The one interface between a way of multiplying and all that is built on it.
 *
 * An engine is prepared for a modulus, which gives a context. It keeps residues as elements, in any
 * form that it likes. A new engine is a file that defines an `engine`, and an entry in a table. */
#pragma once

#define MB_WORD_BITS WORD_BITS
#include <montbench_engine.h>

#include "base/pool.h"
#include "engine/standing_team.h"
#include "number/number.h"
#include "team/team.h"

typedef word element; /* context.element_words of these make one residue; only the engine reads them */
typedef struct context context;
typedef struct recipe recipe;
typedef struct delegate delegate;

typedef enum {
    SEQUENTIAL, /* one worker calls it, and works alone */
    SPMD,       /* every worker of the team calls it with the same values, and each gets the result */
    FORKING,    /* one worker calls it, and it opens parallel regions of its own */
} engine_style;

typedef struct engine {
    const char *name, *summary;
    engine_style style;
    size_t context_bytes;      /* of the engine's own struct, whose first member is the context */
    const mb_engine *declared; /* its worker counts, growth and parameters, in the public form. May be NULL */
    void (*end_launch)(const char *name, const char *problem); /* only if it is from a user's file */

    /* An element is x * R mod N in ordinary words. So a plain number times an element gives their plain product. */
    bool takes_plain_factor;
    /* It needs the default floating-point mode, which context_open and context_host then set. */
    bool rounds_doubles;
    /* Sets element_words and the report. Memory comes from the context's pool; false if other memory runs out. */
    bool (*prepare)(context *ctx);
    /* x is below N. */
    void (*import)(context *ctx, element *r, number x);
    /* r takes n.length words and is fully reduced. */
    void (*export)(context *ctx, word *r, const element *a);
    /* r may be a or b, and a may be b. */
    void (*multiply)(context *ctx, element *r, const element *a, const element *b);

    /* The rest may be NULL. */
    void (*square)(context *ctx, element *r, const element *a);
    /* An exponentiation of its own, with base below N. False if memory runs out. */
    bool (*power)(context *ctx, word *r, number base, number exponent);
    const struct rsa_provider *rsa; /* an RSA of its own */
    /* Frees what is not in the pool. Called even if prepare failed. */
    void (*release)(context *ctx);
    /* In place of all the above: picks another engine to do the work. */
    delegate (*choose)(const recipe *how, number n);
} engine;

bool engine_takes_workers(const engine *self, int workers);
/* The most that it takes, up to `ceiling`. 0 if there is no such count. */
int engine_most_workers(const engine *self, int ceiling);

/* A list that ends with {0}, and the place of a name in it, or -1. */
const mb_parameter *engine_parameters(const engine *self);
int engine_parameter(const engine *self, const char *name);

/* The values are in the order of the engine's list. */
typedef struct parameter_values {
    bool is_given[MB_MOST_PARAMETERS];
    uint64_t at[MB_MOST_PARAMETERS];
} parameter_values;

typedef enum { EXP_WINDOW, EXP_BIN, EXP_SDR, EXP_METHOD_COUNT } exp_method;

typedef enum {
    METHOD_BEST,
    METHOD_WORDS,
    METHOD_DOUBLES,
    METHOD_DIGITS52,
    METHOD_FFT,
    METHOD_COUNT
} method; /* of the auto engine */

/* How to compute. No engine changes it. */
struct recipe {
    /* What the user chose. */
    const engine *engine;
    exp_method exp;
    method method;
    isa ceiling;
    size_t block, batch;                /* 0: the engine chooses */
    const parameter_values *parameters; /* NULL for the presets */

    size_t products; /* roughly how many the context will make, which decides how much set-up pays. 0 for few */

    /* Who does the work. */
    team *team;  /* a team of one, unless the engine is SPMD */
    int threads; /* the most that a FORKING engine may use */
    int cores;   /* that those threads have between them, or 0 if unknown */
};

uint64_t recipe_parameter(const recipe *how, int place);

/* r[0..n.length) = base^exponent mod n, with no context and no memory of its own. The base is below n. */
typedef void short_power(const kernel *rows, word *r, number base, number exponent, number n);

/* What an engine's `choose` picked for one modulus. */
struct delegate {
    const engine *engine;
    int threads;               /* that share each product. */
    bool has_spare_thread;     /* which may take an exponentiation's multiplications, while the first squares */
    short_power *in_registers; /* or NULL */
    bool (*fork)(int threads, int members, team_body *body, void *argument);
};

/* What the engine really does for this modulus. */
typedef struct engine_report {
    const char *kernel;
    const char *method;    /* NULL unless the engine chose one */
    const char *reduction; /* NULL unless it uses the transform */
    int workers_used;
    size_t block, batch; /* 0 where the engine has no such setting */
} engine_report;

struct context {
    recipe how; /* with the engine that does the work */
    delegate chosen;
    const kernel *rows;
    number n;
    size_t element_words;
    engine_report report;
    pool memory;
    standing_team helpers;
};

/* Defines a table, ending in NULL, of NAME_engine for every X(NAME) in the list. */
#define ENGINE_DECLARATION(name) extern const engine name##_engine;
#define ENGINE_ADDRESS(name) &name##_engine,
#define ENGINE_TABLE(table, list) list(ENGINE_DECLARATION) const engine *const table[] = {list(ENGINE_ADDRESS) NULL}

/* The engines that every binary with a team has. */
extern const engine *const common_engines[];

/* n is odd and outlives the context. NULL, on every worker, if any runs out of memory. */
context *context_open(const recipe *how, number n);
void context_close(context *ctx);

/* Both last until the context closes. Call context_ready before using them. */
static inline element *context_element(context *ctx) { return pool_words(&ctx->memory, ctx->element_words); }
number context_reduce(context *ctx, number x);

/* Whether every allocation so far has succeeded, on every worker. */
static inline bool context_ready(context *ctx) { return team_agree(ctx->how.team, !ctx->memory.failed); }

static inline void context_import(context *ctx, element *r, number x) { ctx->how.engine->import(ctx, r, x); }
static inline void context_export(context *ctx, word *r, const element *a) { ctx->how.engine->export(ctx, r, a); }

static inline void context_multiply(context *ctx, element *r, const element *a, const element *b) {
    ctx->how.engine->multiply(ctx, r, a, b);
}

static inline void context_square(context *ctx, element *r, const element *a) {
    if (ctx->how.engine->square)
        ctx->how.engine->square(ctx, r, a);
    else
        context_multiply(ctx, r, a, a);
}

/* Runs a job of many products, in the floating-point mode that they need, with the threads that share them standing by.
 */
void context_host(context *ctx, void (*job)(void *), void *argument);

/* The import and export of an engine whose elements are plain residues. */
static inline void plain_import(context *ctx, element *r, number x) { number_store(r, ctx->element_words, x); }
static inline void plain_export(context *ctx, word *r, const element *a) { words_copy(r, a, ctx->n.length); }

/* Not for an engine with its own `power`, whose elements may be handles. */
static inline void context_copy(const context *ctx, element *r, const element *a) {
    words_copy(r, a, ctx->element_words);
}
