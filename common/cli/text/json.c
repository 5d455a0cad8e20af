#include "cli/text/json.h"

#include <inttypes.h>

static void begin_value(json *out, const char *key) {
    if (out->needs_comma) fputs(", ", out->file);
    if (key) fprintf(out->file, "\"%s\": ", key);
    out->needs_comma = true;
}

void json_open(json *out, const char *key, char bracket) {
    begin_value(out, key);
    fputc(bracket, out->file);
    out->needs_comma = false;
}

void json_close(json *out, char bracket) {
    fputc(bracket, out->file);
    out->needs_comma = true;
}

void json_text(json *out, const char *key, const char *value) {
    begin_value(out, key);
    fputc('"', out->file);
    for (const unsigned char *c = (const unsigned char *)value; *c; c++) {
        if (*c < ' ' || *c == '"' || *c == '\\')
            fprintf(out->file, "\\u%04x", *c);
        else
            fputc(*c, out->file);
    }
    fputc('"', out->file);
}

void json_count(json *out, const char *key, uint64_t value) {
    begin_value(out, key);
    fprintf(out->file, "%" PRIu64, value);
}

void json_real(json *out, const char *key, double value) {
    begin_value(out, key);
    fprintf(out->file, "%.6g", value);
}

void json_flag(json *out, const char *key, bool value) {
    begin_value(out, key);
    fputs(value ? "true" : "false", out->file);
}

void json_counts(json *out, const char *key, const uint64_t *values, size_t count) {
    json_open(out, key, '[');
    for (size_t i = 0; i < count; i++) json_count(out, NULL, values[i]);
    json_close(out, ']');
}
