#include "cli/own_engine.h"

#include <ctype.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "engine/public/public.h"

static const char *flaw_in_parameters(const mb_parameter *list) {
    enum { LONGEST_NAME = 32 };
    if (!list) return NULL;
    for (size_t i = 0; list[i].name; i++) {
        const char *name = list[i].name;
        size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_");
        if (i == MB_MOST_PARAMETERS) return "the limit is 16 parameters. Does their list end with {0}?";
        if (!islower((unsigned char)*name) || name[length] || length > LONGEST_NAME)
            return "a parameter's name is up to 32 small letters, digits and _, with a letter first";
        if (list[i].preset < list[i].least || list[i].preset > list[i].most)
            return "a parameter's .preset must be from its .least to its .most";
        for (size_t earlier = 0; earlier < i; earlier++)
            if (!strcmp(name, list[earlier].name)) return "two parameters have the same name";
    }
    return NULL;
}

static const char *flaw_in(const mb_engine *theirs, const size_t *layout) {
    if (!layout || layout[1] != sizeof *theirs) return "it is not an engine that this montbench has built";
    if (layout[0] != WORD_BITS) return "it was built for another word size";
    if (!theirs) return "its source does not define montbench_engine";
    if (theirs->version != MB_ENGINE_VERSION) return "montbench_engine needs .version = MB_ENGINE_VERSION";
    if (!theirs->prepare || !theirs->multiply) return "montbench_engine needs .prepare and .multiply";
    if (!theirs->to_element != !theirs->to_residue)
        return "montbench_engine needs both .to_element and .to_residue, or neither";
    if (theirs->growth != 0 && !(theirs->growth >= 1 && theirs->growth <= 3)) return ".growth must be from 1 to 3";
    return flaw_in_parameters(theirs->parameters);
}

/* In a plain program, an engine's libraries would win over ours, such as libcrypto, where both define a name. Deep
 * binding restores that. It is left out where something must win over both: a preloaded library, or a sanitizer's
 * malloc. */
static int binding_rule(void) {
    void *libc = dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD);
    bool has_plain_malloc = libc && dlsym(libc, "malloc") == dlsym(RTLD_DEFAULT, "malloc");
    return has_plain_malloc && !getenv("LD_PRELOAD") ? RTLD_DEEPBIND : 0;
}

/* Under SimGrid this program is itself a library, whose functions the engine would not find. */
static void offer_services(void) {
    Dl_info this_program;
    if (dladdr(&montbench_engine, &this_program)) dlopen(this_program.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
}

static void end_launch(const char *name, const char *problem) {
    fprintf(stderr, "engine %s: %s\n", name, problem);
    _exit(1);
}

status own_engine_load(engine *loaded, const program *self, const char *path) {
    char file[PATH_MAX]; /* dlopen would look for a bare name among the system's libraries */
    snprintf(file, sizeof file, "%s%s", strchr(path, '/') ? "" : "./", path);
    offer_services();
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL | binding_rule());
    if (!library) return complain(self, STATUS_BAD_INPUT, "cannot load the engine: %s", dlerror());
    const mb_engine *theirs = dlsym(library, "montbench_engine");
    const char *flaw = flaw_in(theirs, dlsym(library, "montbench_engine_layout"));
    if (flaw) return complain(self, STATUS_BAD_INPUT, "cannot use the engine: %s", flaw);
    *loaded = public_engine(dlsym(library, "montbench_engine_name"), theirs);
    loaded->end_launch = end_launch;
    return STATUS_OK;
}
