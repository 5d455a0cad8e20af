#include "engine/engine.h"

#define EACH(X) X(pfios) X(pshs) X(ntt) X(sos) X(cios) X(fios) X(fios_mod) X(classic) X(radix2) X(radix2_branchless)
ENGINE_TABLE(common_engines, EACH);
