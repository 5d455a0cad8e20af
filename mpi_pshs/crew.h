/* A rank's threads, which sleep between jobs and last as long as the process.
 *
 * They are POSIX threads. With OpenMP linked in, a user's OMP_PROC_BIND would also bind ranks that have no threads. */
#pragma once

typedef void crew_job(int thread, void *argument);

/* Once. The caller is thread 0. Returns 0, or the error for which a thread could not start. */
int crew_start(int threads);

/* Returns when every thread has done the job. */
void crew_run(crew_job *job, void *argument);
