/* Tells the team when this process is the child of a fork. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "thread_team.h"

/* A child may load libmont only after its parent has used OpenMP for something else. Linux knows of such a fork. */
static bool was_forked_before_loading(void) {
    enum { FIELDS_FROM_NAME_TO_FLAGS = 7, FORKED_AND_NOT_REPLACED = 0x40 }; /* PF_FORKNOEXEC: see proc(5) */
    char line[256];
    FILE *file = fopen("/proc/self/stat", "re");
    if (!file) return false;
    const char *field = fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    fclose(file);
    for (int i = 0; field && i < FIELDS_FROM_NAME_TO_FLAGS; i++) field = strchr(field + 1, ' ');
    return field && strtoul(field, NULL, 10) & FORKED_AND_NOT_REPLACED;
}

__attribute__((constructor)) static void watch_for_forks(void) {
    if (was_forked_before_loading()) thread_team_note_fork();
    pthread_atfork(NULL, NULL, thread_team_note_fork);
}
