/* What an own engine may call, and the context behind its opaque handle. */
#pragma once

#define MB_WORD_BITS WORD_BITS
#include "../own_engines/plugin.h"
#include "cli/own/own.h"

struct mb_context {
    const mb_services *services;
    context *core;
    pool memory; /* apart from the core's, which is rewound after each calculation */
    bool is_preparing;

    size_t channel_words, gather_words; /* that it has reserved */
    size_t sent[CHANNEL_COUNT], received[CHANNEL_COUNT];
    bool has_open_round;
};

extern const mb_services own_services;

static inline const own_engine *own_engine_of(const context *core) { return (const own_engine *)core->how.engine; }

/* Ends the process, and so the launch: the other workers may be waiting for this one. */
_Noreturn void own_engine_fail(const mb_context *ctx, const char *problem);
