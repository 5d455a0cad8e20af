#include "cli/calm/hint.h"

#include <stdlib.h>
#include <string.h>

/* One word of the hint, such as 8400x64. */
typedef struct {
    uint32_t reference_ns, workers;
} worker_group;

/* Moves `text` past the group. A group of no workers marks the end. */
static worker_group read_group(char **text) {
    worker_group group = {.reference_ns = (uint32_t)strtoul(*text, text, 10)};
    if (**text == 'x') group.workers = (uint32_t)strtoul(*text + 1, text, 10);
    return group;
}

hint hint_share(team *workers) {
    hint mine = {.wait_budget_ns = UINT64_MAX, .reference_ns = UINT32_MAX};
    char *text = team_leads(workers) ? getenv("MONTBENCH_CALM_HINT") : NULL;
    const char *last_word = NULL;
    if (text) {
        last_word = strrchr(text, ' ');
        mine.wait_budget_ns = strtoull(text, &text, 10) * 1000000;
    }
    team_broadcast(workers, &mine.wait_budget_ns, sizeof mine.wait_budget_ns);

    uint64_t rank = (uint64_t)workers->rank;
    for (uint64_t first = 0; first < (uint64_t)workers->size;) {
        worker_group group = {0};
        if (text) group = read_group(&text);
        team_broadcast(workers, &group, sizeof group);
        if (!group.reference_ns || !group.workers) break;
        if (rank >= first && rank < first + group.workers) mine.reference_ns = group.reference_ns;
        first += group.workers;
    }
    bool has_solo = last_word && !strchr(last_word, 'x');
    mine.solo_ns = has_solo ? (uint32_t)strtoul(last_word, NULL, 10) : mine.reference_ns;
    return mine;
}
