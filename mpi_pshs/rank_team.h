/* The team as the ranks of MPI_COMM_WORLD. */
#pragma once

#include <mpi.h>
#include <stdatomic.h>

#include "base/pool.h"
#include "team/team.h"

enum { RANK_MESSAGE_COST = 1000 };

/* A rank's messages in flight. */
typedef struct post_office {
    bool is_shared; /* by threads, which may send, receive and make progress at once. A collective must be alone */
    _Atomic unsigned tickets, served;
    word *outgoing; /* copies of this round's messages, which MPI owns until their sends complete */
    MPI_Request *sends;
    size_t outgoing_room, outgoing_used, sends_started, sends_completed;
    word *rotated; /* a gather in the making */
    pool memory;
} post_office;

typedef struct rank_team {
    team base;
    post_office *post;
} rank_team;

/* This rank's place in the team. Each thread that uses it takes a copy. */
rank_team rank_team_at(post_office *post);

/* Every rank calls this, between MPI_Init and MPI_Finalize, and runs body. */
void rank_team_run(team_body *body, void *argument);
