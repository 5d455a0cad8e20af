/* GMP and OpenSSL as engines, each called in its own fastest documented way. */
#pragma once

#include "engine/engine.h"

extern const engine gmp_engine, openssl_engine;
