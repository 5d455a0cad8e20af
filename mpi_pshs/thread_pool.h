/* A rank's threads, which sleep between jobs and last as long as the process.
 *
 * They are POSIX threads. With OpenMP linked in, a user's OMP_PROC_BIND would also bind ranks that have no threads. */
#pragma once

typedef void thread_pool_job(int thread, void *argument);

/* Call this once. The caller is thread 0. Returns 0, or the error for which a thread could not start. */
int thread_pool_start(int count);

/* Returns when every thread has done the job. */
void thread_pool_run(thread_pool_job *job, void *argument);
