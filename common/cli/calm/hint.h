/* What the harness has learnt from earlier launches, in MONTBENCH_CALM_HINT. It only steers the waiting: the
 * analysis judges every sample again. Example: "250 8400x64 9100x64 8000" is to wait at most 250 ms. It says that the
 * sustained reading is 8,400 ns on the first 64 workers, 9,100 ns on the next 64, and 8,000 ns on the first when it
 * works alone. */
#pragma once

#include "team/team.h"

typedef struct hint {
    uint64_t wait_budget_ns; /* UINT64_MAX if not given */
    uint32_t reference_ns;   /* for the calling worker. UINT32_MAX if not given */
    uint32_t solo_ns;        /* the same, for the leader alone */
} hint;

/* All workers call this together. The leader's environment counts, since a launcher need not pass it on. */
hint hint_share(team *workers);
