/* The team as the ranks of MPI_COMM_WORLD. */
#pragma once

#include "team/team.h"

/* Every rank calls this, between MPI_Init and MPI_Finalize, and runs body. */
void rank_team_run(team_body *body, void *argument);
