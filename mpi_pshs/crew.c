#include "crew.h"

#include <pthread.h>
#include <stdatomic.h>

static struct {
    pthread_barrier_t meeting;
    _Atomic int numbered;
    crew_job *job;
    void *argument;
} crew;

static void do_job(int thread) {
    pthread_barrier_wait(&crew.meeting);
    crew.job(thread, crew.argument);
    pthread_barrier_wait(&crew.meeting);
}

static void *stand_by(void *unused) {
    for (int thread = ++crew.numbered;;) do_job(thread);
    return unused;
}

int crew_start(int threads) {
    int error = pthread_barrier_init(&crew.meeting, NULL, (unsigned)threads);
    pthread_t started;
    for (int thread = 1; thread < threads && !error; thread++) error = pthread_create(&started, NULL, stand_by, NULL);
    return error;
}

void crew_run(crew_job *job, void *argument) {
    crew.job = job;
    crew.argument = argument;
    do_job(0);
}
