/* The parts that the records of bench and of parameters share. docs/formats.md describes each key. */
#pragma once

#include "cli/bench/point.h"

void record_workers(json *out, const worker_place *places, int workers);

/* What the calibration loop saw of `count` samples on `cores` cores. */
typedef struct calm_record {
    const sample *samples;
    size_t count, cores;
    const uint32_t *best_ns;
    uint64_t attempts, wait_budget_ns, waited_ns;
} calm_record;

void record_calm(json *out, calm_record calm);
