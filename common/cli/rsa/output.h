/* A file that appears under its name only once it is whole, and never in the place of one that matters. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

enum { FILE_PRIVATE = 1 /* only its owner may read it */, FILE_NEW = 2 /* it never replaces another */ };

typedef struct output {
    FILE *file;
    int rules;
    bool is_stream; /* a pipe, a device, or a file that the shell has opened: written as it goes, at its end */
    bool is_named;  /* the draft has a name yet */
    char path[PATH_MAX], draft[PATH_MAX + 32];
} output;

/* What the file at `path` is, such as "a key", if no output may replace it. Otherwise NULL. */
const char *output_must_keep(const char *path, FILE *input);

/* Both set errno when they return false. Without output_commit, output_close leaves nothing behind. */
bool output_open(output *target, const char *path, int rules);
bool output_commit(output *target);
void output_close(output *target);
