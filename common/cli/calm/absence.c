#include "cli/calm/absence.h"

#include <math.h>
#include <sched.h>
#include <signal.h>

#include "team/waiter.h"

enum {
    SLICE_NS = 1000000, /* what another process is taken to get when it preempts a thread that also sleeps */
    OFFER_NS = 2000000,
};

static _Atomic unsigned times_continued;

static void note_continuing(int number) {
    (void)number;
    times_continued++;
}

void absence_notice_stops(void) {
    sigaction(SIGCONT, &(struct sigaction){.sa_handler = note_continuing, .sa_flags = SA_RESTART}, NULL);
}

void absence_begin(absence *self) {
    self->began_continued = times_continued;
    waiter_stay_awake(true);
    getrusage(RUSAGE_THREAD, &self->began_usage);
    self->began_cpu_ns = thread_cpu_ns();
    self->began_ns = clock_ns();
}

static float share_away(const absence *self) {
    float wall = (float)(clock_ns() - self->began_ns + 1);
    return fmaxf(0, 1 - (float)(thread_cpu_ns() - self->began_cpu_ns) / wall);
}

/* A sleeper cannot see who has its core meanwhile. So it offers the core for a moment, and sees how much is taken. */
static float share_taken_by_others(void) {
    absence offer = {.began_cpu_ns = thread_cpu_ns(), .began_ns = clock_ns()};
    while (clock_ns() - offer.began_ns < OFFER_NS) sched_yield();
    return share_away(&offer);
}

/* A thread that went to sleep of its own accord, as OpenMP's do at a barrier, was not kept off its CPU by that. For
 * such a thread only preemptions count, or all its absence if the process was stopped. */
float absence_end(const absence *self) {
    float away = share_away(self);
    float wall = (float)(clock_ns() - self->began_ns + 1);
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    waiter_stay_awake(false);
    if (usage.ru_nvcsw == self->began_usage.ru_nvcsw || times_continued != self->began_continued) return away;
    float preempted = (float)(usage.ru_nivcsw - self->began_usage.ru_nivcsw) * SLICE_NS / wall;
    return fmaxf(fminf(away, preempted), share_taken_by_others());
}
