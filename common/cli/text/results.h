/* Where answers and records are printed. That is standard output, of which a user's engine must not get hold. */
#pragma once

#include <stdio.h>

FILE *results_file(void);

/* From now on, whatever else this process or its children print goes to standard error. */
void results_set_apart(void);
