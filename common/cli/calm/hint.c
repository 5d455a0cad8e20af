#include "cli/calm/hint.h"

#include <stdlib.h>
#include <string.h>

hint hint_share(team *workers) {
    char *text = team_leads(workers) ? getenv("MONTBENCH_CALM_HINT") : NULL;
    const char *last = text ? strrchr(text, ' ') : NULL;
    hint own = {.wait_budget_ns = text ? strtoull(text, &text, 10) * 1000000 : UINT64_MAX, .reference_ns = UINT32_MAX};
    team_broadcast(workers, &own.wait_budget_ns, sizeof own.wait_budget_ns);
    for (uint64_t first = 0; first < (uint64_t)workers->size;) {
        struct {
            uint32_t reference_ns, workers;
        } group = {0};
        if (text) group.reference_ns = (uint32_t)strtoul(text, &text, 10);
        if (text && *text == 'x') group.workers = (uint32_t)strtoul(text + 1, &text, 10);
        team_broadcast(workers, &group, sizeof group);
        if (!group.reference_ns || !group.workers) break;
        if ((uint64_t)workers->rank - first < group.workers) own.reference_ns = group.reference_ns;
        first += group.workers;
    }
    own.solo_ns = last && !strchr(last, 'x') ? (uint32_t)strtoul(last, NULL, 10) : own.reference_ns;
    return own;
}
