/* A file that appears under its name only once it is whole. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct output {
    FILE *file;
    bool is_secret; /* mode 0600, and never in place of an existing file */
    bool is_stream; /* a pipe, a terminal or a device: written as it goes */
    bool is_named;  /* the draft has a name yet */
    char path[PATH_MAX], draft[PATH_MAX + 32];
} output;

/* Both set errno when they return false. Without output_commit, output_close leaves nothing behind. */
bool output_open(output *target, const char *path, bool is_secret);
bool output_commit(output *target);
void output_close(output *target);
