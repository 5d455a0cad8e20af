#include "thread_pool.h"

#include <pthread.h>
#include <stdatomic.h>

static struct {
    pthread_barrier_t meeting;
    _Atomic int numbered;
    thread_pool_job *job;
    void *argument;
} threads;

static void do_job(int thread) {
    pthread_barrier_wait(&threads.meeting);
    threads.job(thread, threads.argument);
    pthread_barrier_wait(&threads.meeting);
}

static void *stand_by(void *unused) {
    for (int thread = ++threads.numbered;;) do_job(thread);
    return unused;
}

int thread_pool_start(int count) {
    int error = pthread_barrier_init(&threads.meeting, NULL, (unsigned)count);
    pthread_t started;
    for (int thread = 1; thread < count && !error; thread++) error = pthread_create(&started, NULL, stand_by, NULL);
    return error;
}

void thread_pool_run(thread_pool_job *job, void *argument) {
    threads.job = job;
    threads.argument = argument;
    do_job(0);
}
