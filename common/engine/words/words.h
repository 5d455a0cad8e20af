/* The auto engine's method for the shortest numbers, and for jobs of few products. */
#pragma once

#include "engine/engine.h"

extern const engine words_method;

/* This serves a modulus of one or two words. */
short_power power_in_registers;
