/* Any bytes give questions that keep the parser's promises, and then an end or a reason. */
#include <assert.h>

#include "cli/commands/question.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static pool memory;
    static parser fresh;
    if (!memory.newest) parser_start(&fresh, NULL, &memory);
    parser lines = fresh;
    lines.source.file = size ? fmemopen((void *)data, size, "rb") : NULL;
    if (!lines.source.file) return 0;

    question asked;
    while ((asked = parser_next(&lines)).kind < ASK_NOTHING) {
        for (size_t i = 0; i < MAX_OPERANDS; i++)
            assert(number_of(lines.operands[i], asked.lengths[i]).length == asked.lengths[i] &&
                   asked.lengths[i] <= size);
        if (asked.kind == ASK_MUL || asked.kind == ASK_EXP) assert(asked.lengths[2] && lines.operands[2][0] % 2);
    }
    assert(lines.line <= size + 1 && (asked.kind == ASK_BADLY) == (lines.problem[0] != '\0'));
    fclose(lines.source.file);
    return 0;
}
