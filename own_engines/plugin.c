/* Compiled together with an own engine, to tell common/cli/own_engine.c its name and what it was built for. */
#include "montbench_engine.h"

#pragma GCC visibility push(default)
const char montbench_engine_name[] = MB_ENGINE_NAME;
const size_t montbench_engine_layout[] = {MB_WORD_BITS, sizeof(mb_engine)};
#pragma GCC visibility pop
