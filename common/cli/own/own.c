#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>

#include "cli/own/services.h"

typedef struct {
    context base;
    mb_context handle;
    const mb_engine *theirs;
    void *state;
    word *given, *result; /* residues of the full s words, which overlap nothing */
} own_context;

static own_context *own(context *ctx) { return (own_context *)ctx; }

static void after_call(const own_context *self) {
    if (self->handle.has_open_round)
        own_engine_fail(&self->handle,
                        "a call sent or received, and returned without ending the round by mb_gather or mb_barrier");
}

static bool own_prepare(context *ctx) {
    own_context *self = own(ctx);
    size_t s = ctx->element_words = ctx->n.length;
    ctx->report.kernel = "own";
    self->theirs = own_engine_of(ctx)->theirs;
    self->handle = (mb_context){.services = &own_services, .core = ctx, .is_preparing = true};
    self->given = own_services.allocate(&self->handle, s * sizeof(word));
    self->result = own_services.allocate(&self->handle, s * sizeof(word));
    self->state = self->theirs->prepare(&self->handle, ctx->n.words, s);
    self->handle.is_preparing = false;
    if (!self->state) own_engine_fail(&self->handle, "prepare returned NULL");
    after_call(self);
    return true;
}

static void own_import(context *ctx, element *r, number x) {
    own_context *self = own(ctx);
    number_store(self->given, ctx->n.length, x);
    self->theirs->to_element(self->state, r, self->given);
    after_call(self);
}

static void own_export(context *ctx, word *r, const element *a) {
    own_context *self = own(ctx);
    self->theirs->to_residue(self->state, r, a);
    after_call(self);
}

static void own_multiply(context *ctx, element *r, const element *a, const element *b) {
    own_context *self = own(ctx);
    self->theirs->multiply(self->state, r, a, b);
    after_call(self);
}

static void own_square(context *ctx, element *r, const element *a) {
    own_context *self = own(ctx);
    self->theirs->square(self->state, r, a);
    after_call(self);
}

static bool own_power(context *ctx, word *r, number base, number exponent) {
    own_context *self = own(ctx);
    number_store(self->given, ctx->n.length, base);
    self->theirs->power(self->state, self->result, self->given, exponent.words, exponent.length);
    after_call(self);
    words_copy(r, self->result, ctx->n.length);
    return true;
}

static void own_release(context *ctx) {
    own_context *self = own(ctx);
    if (self->theirs->release) self->theirs->release(self->state);
    pool_free(&self->handle.memory);
}

static const char *flaw_in(const mb_plugin *plugin) {
    if (!plugin || plugin->layout != PLUGIN_LAYOUT) return "it is not an engine that this montbench has built";
    if (plugin->word_bits != WORD_BITS) return "it was built for another word size";
    const mb_engine *theirs = plugin->engine;
    if (theirs->version != MB_ENGINE_VERSION) return "montbench_engine needs .version = MB_ENGINE_VERSION";
    if (!theirs->prepare || !theirs->multiply) return "montbench_engine needs .prepare and .multiply";
    if (!theirs->to_element != !theirs->to_residue)
        return "montbench_engine needs both .to_element and .to_residue, or neither";
    return NULL;
}

/* In a plain program, an engine's libraries would win over ours, such as libcrypto, where both define a name. Deep
 * binding restores that. It is left out where something must win over both: a preloaded library, or a sanitizer's
 * malloc. */
static int binding_rule(void) {
    void *libc = dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD);
    bool has_plain_malloc = libc && dlsym(libc, "malloc") == dlsym(RTLD_DEFAULT, "malloc");
    return has_plain_malloc && !getenv("LD_PRELOAD") ? RTLD_DEEPBIND : 0;
}

status own_engine_load(own_engine *loaded, const program *self, const char *path) {
    char file[PATH_MAX]; /* dlopen would look for a bare name among the system's libraries */
    snprintf(file, sizeof file, "%s%s", strchr(path, '/') ? "" : "./", path);
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL | binding_rule());
    if (!library) return complain(self, STATUS_BAD_INPUT, "cannot load the engine: %s", dlerror());
    const mb_plugin *plugin = dlsym(library, "montbench_plugin");
    const char *flaw = flaw_in(plugin);
    if (flaw) return complain(self, STATUS_BAD_INPUT, "cannot use the engine: %s", flaw);

    const mb_engine *theirs = plugin->engine;
    engine dressed = {.name = plugin->name,
                      .style = theirs->uses_team ? SPMD : SEQUENTIAL,
                      .context_bytes = sizeof(own_context),
                      .prepare = own_prepare,
                      .import = theirs->to_element ? own_import : plain_import,
                      .export = theirs->to_residue ? own_export : plain_export,
                      .multiply = own_multiply,
                      .square = theirs->square ? own_square : NULL,
                      .power = theirs->power ? own_power : NULL,
                      .release = own_release};
    *loaded = (own_engine){dressed, theirs, self->name};
    return STATUS_OK;
}
