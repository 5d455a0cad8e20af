#include "cli/calm/vigil.h"

#include <math.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "team/waiter.h"

#ifndef sigev_notify_thread_id /* older C libraries do not name this field */
#define sigev_notify_thread_id _sigev_un._tid
#endif

#define GLANCE_SIGNAL (SIGRTMIN + 5)
enum {
    SLICE_NS = 1000000, /* what another process is taken to get when it preempts a thread that also sleeps */
    OFFER_NS = 2000000,
};

static void glance(int number, siginfo_t *sent, void *interrupted) {
    (void)number, (void)interrupted;
    if (sent->si_code != SI_TIMER) return;
    vigil *self = sent->si_value.sival_ptr;
    uint64_t ns = witness_glance(self->loop);
    if (ns < self->quickest_glance_ns) self->quickest_glance_ns = ns;
    self->glance_sum_ns += ns;
    self->glances++;
}

bool vigil_open(vigil *self, witness *loop, uint64_t period_ns) {
    *self = (vigil){.loop = loop, .period_ns = period_ns};
    if (!period_ns) return true;
    struct sigaction action = {.sa_sigaction = glance, .sa_flags = SA_SIGINFO | SA_RESTART};
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = GLANCE_SIGNAL, .sigev_value.sival_ptr = self};
    event.sigev_notify_thread_id = (pid_t)syscall(SYS_gettid);
    sigset_t own;
    sigemptyset(&own);
    sigaddset(&own, GLANCE_SIGNAL);
    return !sigaction(GLANCE_SIGNAL, &action, NULL) && !sigprocmask(SIG_UNBLOCK, &own, NULL) &&
           !timer_create(CLOCK_MONOTONIC, &event, &self->timer);
}

void vigil_close(vigil *self) {
    if (self->period_ns) timer_delete(self->timer);
}

static struct timespec timespec_of(uint64_t ns) {
    return (struct timespec){.tv_sec = (time_t)(ns / 1000000000), .tv_nsec = (long)(ns % 1000000000)};
}

void vigil_begin(vigil *self) {
    self->glances = self->glance_sum_ns = 0;
    self->quickest_glance_ns = UINT64_MAX;
    if (self->period_ns) {
        /* On whole periods of the host's clock, so that its workers all pause together and the team pays only once. */
        self->first_glance_at = (clock_ns() / self->period_ns + 2) * self->period_ns;
        struct itimerspec times = {timespec_of(self->period_ns), timespec_of(self->first_glance_at)};
        timer_settime(self->timer, TIMER_ABSTIME, &times, NULL);
    }
    waiter_stay_awake(true);
    getrusage(RUSAGE_THREAD, &self->began_usage);
    self->began_cpu_ns = thread_cpu_ns();
    self->began_ns = clock_ns();
}

static uint64_t away_ns(uint64_t began_ns, uint64_t began_cpu_ns, uint64_t now) {
    uint64_t ran = thread_cpu_ns() - began_cpu_ns;
    return now - began_ns > ran ? now - began_ns - ran : 0;
}

/* A thread that went to sleep of its own accord, as OpenMP's do at a barrier, was not kept off its CPU by that.
 * For such a thread, only preemptions count, and glances that it was not there to take. */
static uint64_t forced_ns(const vigil *self, const struct rusage *usage, uint64_t now) {
    uint64_t due = self->period_ns && now > self->first_glance_at ? (now - self->first_glance_at) / self->period_ns : 0;
    uint64_t missed = due > self->glances ? due - self->glances : 0;
    return (uint64_t)(usage->ru_nivcsw - self->began_usage.ru_nivcsw) * SLICE_NS + missed * self->period_ns;
}

/* A sleeper cannot see who has its core meanwhile. So it offers the core for a moment, and sees how much is taken. */
static float share_taken_by_others(void) {
    uint64_t began_cpu_ns = thread_cpu_ns();
    uint64_t began = clock_ns();
    while (clock_ns() - began < OFFER_NS) sched_yield();
    uint64_t now = clock_ns();
    return (float)away_ns(began, began_cpu_ns, now) / (float)(now - began);
}

vigil_report vigil_end(vigil *self) {
    uint64_t now = clock_ns();
    uint64_t lost_ns = away_ns(self->began_ns, self->began_cpu_ns, now);
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    if (self->period_ns) timer_settime(self->timer, 0, &(struct itimerspec){0}, NULL);
    waiter_stay_awake(false);
    bool has_slept = usage.ru_nvcsw != self->began_usage.ru_nvcsw;
    if (has_slept && forced_ns(self, &usage, now) < lost_ns) lost_ns = forced_ns(self, &usage, now);
    vigil_report seen = {.lost = (float)lost_ns / (float)(now - self->began_ns + 1)};
    if (has_slept) seen.lost = fmaxf(seen.lost, share_taken_by_others());
    if (self->glances) seen.unrest = (float)self->glance_sum_ns / (float)(self->glances * self->quickest_glance_ns) - 1;
    return seen;
}
