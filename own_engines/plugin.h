/* Between a binary and a compiled own engine. Both are built from one montbench, so this may change freely. */
#pragma once

#include "montbench_engine.h"

enum { PLUGIN_LAYOUT = 2 }; /* goes up with any change here */

/* A context starts with a pointer to these. */
typedef struct mb_services {
    __typeof__(mb_allocate) *allocate;
    __typeof__(mb_set_element_words) *set_element_words;
    __typeof__(mb_remainder) *remainder;
    __typeof__(mb_row_kernel) *row_kernel;
    __typeof__(mb_worker) *worker;
    __typeof__(mb_workers) *workers;
    __typeof__(mb_reserve) *reserve;
    __typeof__(mb_gather) *gather;
    __typeof__(mb_send) *send;
    __typeof__(mb_receive) *receive;
    __typeof__(mb_send_to) *send_to;
    __typeof__(mb_recv_from) *recv_from;
    __typeof__(mb_barrier) *barrier;
    __typeof__(mb_alltoall) *alltoall;
} mb_services;

/* The one symbol that the compiled file exports, as montbench_plugin. */
typedef struct mb_plugin {
    int layout, word_bits;
    const char *name;
    const mb_engine *engine;
} mb_plugin;
