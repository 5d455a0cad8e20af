#include "cli/text/nearest.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/word.h"

enum { LONGEST = 64 };

static size_t edit_distance(const char *typed, const char *name) {
    size_t length = strnlen(name, LONGEST);
    size_t row[LONGEST + 1];
    for (size_t j = 0; j <= length; j++) row[j] = j;
    for (size_t i = 0; i < LONGEST && typed[i]; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (tolower((unsigned char)typed[i]) != name[j - 1]);
            diagonal = row[j];
            row[j] = min_size(replaced, min_size(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

suggestion near_miss(const char *typed, const char *const *names, size_t count) {
    const char *best = names[0];
    for (size_t i = 1; i < count; i++)
        if (edit_distance(typed, names[i]) < edit_distance(typed, best)) best = names[i];
    size_t letters = strlen(best + strspn(best, "-"));
    suggestion found = {""};
    if (edit_distance(typed, best) <= (letters + 1) / 3)
        snprintf(found.text, sizeof found.text, " Did you mean '%s'?", best);
    return found;
}
