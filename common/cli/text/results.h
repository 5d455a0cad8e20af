/* Where answers and records are printed. That is a file, or standard output. A user's engine must not get hold of it.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>

FILE *results_file(void);

/* From now on, whatever else this process or its children print goes to standard error. */
void results_set_apart(void);

/* From now on, results are added to that file. Both set errno when they return false. */
bool results_open(const char *path);
bool results_close(void);
