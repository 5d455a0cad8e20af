#include "window_team.h"

#include "cli/gather.h"
#include "mixed_team.h"
#include "team/shared_memory.h"
#include "window.h"

/* Returns a communicator of the first rank of each node. It is made once, and lasts until MPI ends. */
static MPI_Comm leaders_comm(const team *ranks, bool is_first) {
    static MPI_Comm comm;
    static bool is_made;
    if (!is_made) MPI_Comm_split(MPI_COMM_WORLD, is_first ? 0 : MPI_UNDEFINED, ranks->rank, &comm);
    is_made = true;
    return comm;
}

static void lay_out(groups *layout, team *ranks, team *node, pool *memory) {
    int *sizes = gather_records(ranks, &node->size, sizeof node->size, memory);
    *layout = (groups){ranks->rank - node->rank, ranks->size, .threads = 1};
    MPI_Comm comm = leaders_comm(ranks, team_leads(node));
    layout->leaders = rank_team_of(team_leads(node) ? comm : MPI_COMM_SELF);
    team *leaders = &layout->leaders.base;
    leaders->size = 0;
    for (int first = 0; first < ranks->size; first += sizes[leaders->size++]) { /* from a size by rank to one by node */
        if (first == layout->first) leaders->hops.from_leader = (unsigned)leaders->size;
        if (sizes[first] != node->size) layout->sizes = sizes;
        if (sizes[first] > layout->widest) layout->widest = sizes[first];
        sizes[leaders->size] = sizes[first];
    }
    leaders->hops.collective = bit_length((uint64_t)leaders->size - 1);
}

team *window_team_make(team *ranks, pool *memory) {
    team *node = &window_ranks()->base;
    team *inner = shared_memory_team(node, node->size > 1 ? window_region() : NULL, memory);
    if (node->size == ranks->size) return inner;
    groups layout = {0};
    if (!team_agree(ranks, inner != NULL) || !inner) return NULL;
    lay_out(&layout, ranks, node, memory);
    return mixed_team_make(inner, &layout, memory);
}
