/* The table of engines, and what an engine declares of itself. */
#include "engine/engine.h"

#define EACH(X)                                                                                                        \
    X(pfios)                                                                                                           \
    X(pshs) X(bipartite) X(fold) X(ntt) X(sos) X(cios) X(fios) X(fios_mod) X(classic) X(radix2) X(radix2_branchless)
ENGINE_TABLE(common_engines, EACH);

bool engine_takes_workers(const engine *self, int workers) {
    return !self->declared || !self->declared->takes_workers || self->declared->takes_workers(workers);
}

int engine_most_workers(const engine *self, int ceiling) {
    while (ceiling && !engine_takes_workers(self, ceiling)) ceiling--;
    return ceiling;
}

const mb_parameter *engine_parameters(const engine *self) {
    static const mb_parameter none = {0};
    return self->declared && self->declared->parameters ? self->declared->parameters : &none;
}

int engine_parameter(const engine *self, const char *name) {
    const mb_parameter *list = engine_parameters(self);
    for (int place = 0; list[place].name; place++)
        if (!strcmp(name, list[place].name)) return place;
    return -1;
}

uint64_t recipe_parameter(const recipe *how, int place) {
    bool is_given = how->parameters && how->parameters->is_given[place];
    return is_given ? how->parameters->at[place] : engine_parameters(how->engine)[place].preset;
}
