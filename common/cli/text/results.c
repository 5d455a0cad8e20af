#include "cli/text/results.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

static FILE *apart;

FILE *results_file(void) { return apart ? apart : stdout; }

static void close_in_child(void) { close(fileno(apart)); }

void results_set_apart(void) {
    if (apart) return; /* simulated ranks share one process */
    fflush(stdout);
    apart = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "w");
    if (!apart) return;
    dup2(STDERR_FILENO, STDOUT_FILENO);
    pthread_atfork(NULL, NULL, close_in_child);
}
