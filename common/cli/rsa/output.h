/* A file that appears under its name only once it is whole. By default it replaces no other. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

enum {
    FILE_PRIVATE = 1,     /* only its owner may read it */
    FILE_MAY_STREAM = 2,  /* see is_stream */
    FILE_MAY_REPLACE = 4, /* an existing file */
};

typedef struct output {
    FILE *file;
    int rules;
    bool is_stream; /* a pipe, a device, or a file that the shell has opened: written as it goes, at its end */
    mode_t mode;
    char path[PATH_MAX];
} output;

/* Whether both paths lead to one regular file. */
bool output_is_same_file(const char *path, const char *other);

/* Both set errno when they return false. Without output_commit, output_close leaves nothing behind. */
bool output_open(output *target, const char *path, int rules);
bool output_commit(output *target);
void output_close(output *target);
