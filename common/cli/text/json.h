/* Writes JSON on one line. `key` is NULL for an item of a list, and for the outermost value. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct json {
    FILE *file;
    bool needs_comma;
} json;

/* `bracket` is one of {}[]. */
void json_open(json *out, const char *key, char bracket);
void json_close(json *out, char bracket);

void json_text(json *out, const char *key, const char *value);
void json_count(json *out, const char *key, uint64_t value);
void json_real(json *out, const char *key, double value);
void json_flag(json *out, const char *key, bool value);
void json_counts(json *out, const char *key, const uint64_t *values, size_t count);
