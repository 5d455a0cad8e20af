/* The auto engine's ways for numbers that are too short for the transform. */
#pragma once

#include "engine/engine.h"

extern const engine words_method, bipartite_method;

bool bipartite_method_takes(isa ceiling, number n);

/* For a modulus of one or two words. */
short_power power_in_registers;
