#include "forking.h"

extern const engine pfios_naive_engine, pfios_2011_engine, auto_engine;

const engine *const openmp_engines[] = {&pfios_naive_engine, &pfios_2011_engine, &auto_engine, NULL};
