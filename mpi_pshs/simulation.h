/* A build for SimGrid puts this before every C file, so that simulation.c sees each reading of the clock. */
#pragma once

#ifndef __ASSEMBLER__
#include <mpi.h>
#endif

#ifdef SMPI_SAMPLE_GLOBAL /* which SimGrid's mpi.h defines */
#include <smpi/smpi_helpers.h>

#undef clock_gettime
#define clock_gettime simulated_clock_gettime
int simulated_clock_gettime(clockid_t clock, struct timespec *now);

/* The transport by messages, which also tells SimGrid how long each rank computes. */
const struct team_transport *simulated_transport(const struct team_transport *real);
#endif
