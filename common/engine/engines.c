#include "engine/engine.h"

extern const engine pfios_engine, pshs_engine, sos_engine, cios_engine, fios_engine, fios_mod_engine;
extern const engine classic_engine, radix2_engine, radix2_branchless_engine;

const engine *const common_engines[] = {
    &pfios_engine,
    &pshs_engine,
    &sos_engine,
    &cios_engine,
    &fios_engine,
    &fios_mod_engine,
    &classic_engine,
    &radix2_engine,
    &radix2_branchless_engine,
    NULL,
};
