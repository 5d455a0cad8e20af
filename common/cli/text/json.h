/* Writes JSON on one line. `key` is NULL for an item of a list. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct json {
    FILE *file;
    char *text;
    size_t length;
    bool needs_comma;
} json;

/* These go round the members of one object. It is printed in one write, so that its line is whole even if another
 * process prints there too. The second sets errno when it returns false. */
void json_begin(json *out);
bool json_finish(json *out);

/* `bracket` is one of {}[]. */
void json_open(json *out, const char *key, char bracket);
void json_close(json *out, char bracket);

void json_text(json *out, const char *key, const char *value);
void json_count(json *out, const char *key, uint64_t value);
void json_real(json *out, const char *key, double value);
void json_flag(json *out, const char *key, bool value);

/* Each goes before a statement, which then writes the members: once for an object, and for a list with each i. */
#define JSON_OBJECT(out, key)                                                                                          \
    for (bool is_open = (json_open(out, key, '{'), true); is_open; is_open = (json_close(out, '}'), false))
#define JSON_LIST(out, key, i, count)                                                                                  \
    for (size_t i = (json_open(out, key, '['), 0U); (i) < (size_t)(count) || (json_close(out, ']'), false); (i)++)
