#include "cli/text/json.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/fatal.h"
#include "cli/text/results.h"

void json_begin(json *out) {
    *out = (json){0};
    out->file = open_memstream(&out->text, &out->length);
    need_memory(out->file != NULL);
    json_open(out, NULL, '{');
}

bool json_finish(json *out) {
    fputs("}\n", out->file);
    bool is_whole = !ferror(out->file);
    is_whole = !fclose(out->file) && is_whole && !fflush(stdout);
    for (size_t sent = 0; is_whole && sent < out->length;) {
        ssize_t count = write(fileno(results_file()), out->text + sent, out->length - sent);
        is_whole = count >= 0 || errno == EINTR;
        sent += count > 0 ? (size_t)count : 0;
    }
    free(out->text);
    return is_whole;
}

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
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0); /* a user's library may have asked for decimal commas */
    locale_t before = uselocale(plain);
    fprintf(out->file, "%.6g", value);
    uselocale(before);
    freelocale(plain);
}

void json_flag(json *out, const char *key, bool value) {
    begin_value(out, key);
    fputs(value ? "true" : "false", out->file);
}
