#pragma once

#include <stddef.h>

/* The name that the fewest edits turn `typed` into, ignoring case. count is at least 1. */
const char *nearest_name(const char *typed, const char *const *names, size_t count);
