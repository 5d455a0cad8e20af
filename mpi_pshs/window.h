/* Memory that the ranks of one node share, in MPI-3 shared windows. */
#pragma once

#include "rank_team.h"
#include "team/region.h"

/* The ranks that share this one's memory: those of its node, as far as their numbers run on without a gap. All ranks
 * make the first call together. NULL where MPI has no such windows, as under SimGrid. */
rank_team *window_ranks(void);

/* Returns the memory that those ranks share. It grows by a window whenever one of them lacks room. */
const region *window_region(void);

/* Why it last failed to grow, or "". */
const char *window_problem(void);

/* All ranks call this together. Returns one block that those ranks share until MPI ends, or NULL if they cannot. */
void *window_share(size_t bytes);

/* All ranks call this, before MPI_Finalize. */
void window_close(void);
