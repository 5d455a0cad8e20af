/* The team as workers that talk by two-sided MPI messages. */
#pragma once

#include <mpi.h>

#include "base/pool.h"
#include "team/team.h"

enum { RANK_MESSAGE_COST = 1000 };

typedef struct rank_team {
    team base;
    MPI_Comm comm;
    int threads;      /* workers in each rank. With several, there are no collectives */
    bool takes_turns; /* in MPI, with the other threads of its process */
    struct {
        int first, count;
    } beside; /* the workers that it trades with by other means. At least itself */

    word *outgoing; /* copies of this round's messages, which MPI owns until their sends complete */
    MPI_Request *sends;
    size_t outgoing_room, outgoing_used, sends_started, sends_completed;
    word *rotated; /* a gather in the making */
    MPI_Request gather_receive, gather_send;
    pool memory;
} rank_team;

/* This rank's place in a team of comm's ranks. team_release frees what it has reserved. */
rank_team rank_team_of(MPI_Comm comm);

/* Returns the same place, with nothing reserved. */
rank_team rank_team_like(const rank_team *other);

/* Returns how many threads a rank may have before a tag passes the library's limit. MPI's least limit allows 73. */
int rank_team_most_threads(void);
