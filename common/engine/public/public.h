/* An engine that is written against montbench_engine.h, as an `engine`. A user's own engine is one, and so is
 * bipartite. adapter.c calls the engine, and services.c is what the engine calls. */
#pragma once

#include <setjmp.h>

#include "engine/engine.h"

struct mb_context {
    context base;
    const mb_engine *theirs;
    void *state;
    word *given, *result; /* residues of the full s words, which overlap nothing */
    word *scratch;        /* for the remainder of up to ROOM_IN_SCRATCH words */
    pool memory;          /* apart from the base's, which is rewound after each calculation */
    bool is_preparing;
    jmp_buf lacks_memory;

    traffic reserved;
    size_t sent[CHANNEL_COUNT], received[CHANNEL_COUNT];
    enum { BETWEEN_ROUNDS, IN_ROUND, IN_GATHER } stage;
};

#define ROOM_IN_SCRATCH(s) (2 * (s) + 4)

/* A loaded engine that breaks a rule ends the process, and so the launch: the other workers may be waiting for it. */
_Noreturn void public_fail(const mb_context *ctx, const char *problem);

/* All workers call this in prepare, before they talk. If any lacks memory, a built-in engine's prepare ends there. */
void public_agree_on_memory(mb_context *ctx, bool has_memory);

/* A file's engine under that name. */
engine public_engine(const char *name, const mb_engine *theirs);
