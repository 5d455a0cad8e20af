#pragma once

#include <stddef.h>

typedef struct {
    char text[96];
} suggestion;

/* " Did you mean 'NAME'?" if a few edits turn `typed` into one of the names, and otherwise "". count is at least 1. */
suggestion near_miss(const char *typed, const char *const *names, size_t count);
