#include "cli/text/results.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

static FILE *named; /* by --records */
static FILE *apart; /* the first standard output */

FILE *results_file(void) {
    if (named) return named;
    return apart ? apart : stdout;
}

static void close_in_child(void) { close(fileno(apart)); }

void results_set_apart(void) {
    if (apart) return; /* simulated ranks share one process */
    fflush(stdout);
    apart = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "w");
    if (!apart) return;
    dup2(STDERR_FILENO, STDOUT_FILENO);
    pthread_atfork(NULL, NULL, close_in_child);
}

bool results_open(const char *path) {
    named = fopen(path, "ae");
    return named != NULL;
}

bool results_close(void) {
    FILE *file = named;
    named = NULL;
    return !file || !fclose(file);
}
