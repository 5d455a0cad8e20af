#include "cli/program.h"

#include <errno.h>
#include <stdarg.h>

status complain(const program *self, status outcome, const char *format, ...) {
    char message[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (self->silent)
        memcpy(self->kept_message, message, sizeof message);
    else
        fprintf(stderr, "%s: %s\n", self->name, message); /* one write, so that a launcher cannot split the line */
    return outcome;
}

status cannot_print(const program *self) {
    return complain(self, STATUS_FAILED, "cannot write the output: %s", strerror(errno));
}

const engine *program_engine(const program *self, size_t index) {
    for (size_t table = 0; table < COUNT_OF(self->engine_tables); table++)
        for (const engine *const *entry = self->engine_tables[table]; entry && *entry; entry++)
            if (!index--) return *entry;
    return NULL;
}
