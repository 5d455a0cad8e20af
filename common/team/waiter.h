/* How every worker waits, on either runtime: spin briefly, then yield, then sleep. Spinning alone
 * costs a whole time slice a message when workers outnumber cores. */
#pragma once

#include "team/profile.h"

typedef struct waiter {
    profile *account;
    activity charged, resumed;
    unsigned polls;
    uint64_t began;
    bool has_spun;
} waiter;

/* Use: w = waiter_for(...); while (!ready()) waiter_pause(&w); waiter_done(&w); */
static inline waiter waiter_for(profile *account, activity charged) {
    return (waiter){.account = account, .charged = charged};
}

void waiter_pause(waiter *wait);

/* While it is wanted, this thread does not nap merely because its core is crowded. Time asleep would hide the crowd
 * from whoever watches the core. */
void waiter_stay_awake(bool wanted);

/* While it is wanted, this thread sleeps where it would yield. That suits a long wait whose end is not timed. */
void waiter_doze(bool wanted);

static inline void waiter_done(const waiter *wait) {
    if (wait->polls) profile_switch(wait->account, wait->resumed);
}
