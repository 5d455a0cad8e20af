/* The engines that exist only on OpenMP. */
#include "forking.h"

#define EACH(X) X(pfios_naive) X(pfios_2011) X(auto)
ENGINE_TABLE(openmp_engines, EACH);
