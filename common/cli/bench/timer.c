/* The timer. A timing starts at a barrier, and lasts until the slowest worker holds the result. */
#include "cli/bench/point.h"

/* The first account is this worker's. Any others are those of forked threads, which are idle at first. */
static void open_accounts(part *mine, uint64_t start) {
    for (size_t i = 0; i < mine->accounts_in_use; i++) {
        activity first = i == 0 ? COMPUTING : IMBALANCE;
        trace *log = mine->logs ? mine->logs[i] : NULL;
        if (log) log->count = 0;
        trace_add(log, (event){start, EVENT_ACTIVITY, .detail = (uint16_t)first});
        mine->accounts[i] = (profile){.since = start, .current = first, .log = log};
    }
}

static void close_accounts(part *mine) {
    for (size_t i = 0; i < mine->accounts_in_use; i++) {
        profile *account = &mine->accounts[i];
        profile_switch(account, account->current);
        trace_add(account->log, (event){account->since, .kind = EVENT_END});
    }
}

/* A forking engine reaches the accounts through the team in its recipe. */
static void charge_to(part *mine, profile *accounts) {
    mine->workers->account = accounts;
    if (mine->job.how.engine->style == FORKING) mine->job.how.team->account = accounts;
}

/* Returns this worker's time, which is never 0. */
static uint64_t start_timed(const timed_run *run) {
    part *mine = run->job;
    uint64_t start = clock_ns();
    open_accounts(mine, start);
    charge_to(mine, mine->accounts_in_use ? mine->accounts : NULL);
    workload_run(&mine->job, run->iterations);
    charge_to(mine, NULL);
    close_accounts(mine);
    return clock_ns() - start + 1;
}

uint64_t part_time(part *mine, uint64_t iterations, size_t accounts) {
    timed_run run = {mine, iterations, start_timed};
    mine->accounts_in_use = accounts;
    team_barrier(mine->workers);
    uint64_t ns = mine->is_simulated ? mine->workers->transport->simulate(mine->workers, &run) : start_timed(&run);
    return team_allreduce_max(mine->workers, ns);
}
