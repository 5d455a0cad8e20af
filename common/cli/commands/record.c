/* What bench prints. docs/formats.md describes each key. */
#include <inttypes.h>

#include "cli/commands/commands.h"
#include "cli/commands/operands.h"
#include "cli/text/hex.h"
#include "cli/text/results.h"
#include "exp/exp.h"

static void add_workers(json *out, const worker_place *places, int workers) {
    uint64_t peak_memory_kb = 0;
    json_open(out, "workers", '[');
    for (const worker_place *place = places; place < places + workers; place++) {
        json_open(out, NULL, '{');
        json_text(out, "host", place->host);
        json_open(out, "cpus", '[');
        for (int cpu = 0; cpu < MAX_CPUS; cpu++)
            if (mask_has(&place->cpus, cpu)) json_count(out, NULL, (uint64_t)cpu);
        json_close(out, ']');
        json_close(out, '}');
        if (place->peak_memory_kb > peak_memory_kb) peak_memory_kb = place->peak_memory_kb;
    }
    json_close(out, ']');
    if (peak_memory_kb) json_count(out, "peak_memory_kb", peak_memory_kb);
}

static void add_profile(json *out, const options *chosen, const measurement *taken) {
    static const char *const names[ACTIVITY_COUNT] = {"computing", "waiting", "communicating", "merging", "imbalance"};
    json_open(out, "profile", '{');
    json_counts(out, "samples_ns", taken->profiled_samples_ns, (size_t)chosen->samples);
    json_open(out, "workers_ns", '[');
    for (size_t t = 0; t < min_size(taken->account_count, (size_t)taken->report.workers_used); t++) {
        json_open(out, NULL, '{');
        for (size_t i = 0; i < ACTIVITY_COUNT; i++) json_count(out, names[i], taken->accounts[t].ns[i]);
        json_close(out, '}');
    }
    json_close(out, ']');
    json_close(out, '}');
}

static void add_sighting(json *out, const calm_record *calm, size_t slot) {
    vigil_report worst = {0};
    json_open(out, NULL, '{');
    json_open(out, "readings_ns", '[');
    for (size_t core = 0; core < calm->cores; core++) {
        sighting seen = calm->sightings[core * calm->slots + slot];
        json_count(out, NULL, seen.reading_ns);
        if (seen.during.lost > worst.lost) worst.lost = seen.during.lost;
        if (seen.during.unrest > worst.unrest) worst.unrest = seen.during.unrest;
    }
    json_close(out, ']');
    json_real(out, "lost", worst.lost);
    json_real(out, "unrest", worst.unrest);
    json_flag(out, "stands", calm->stands[slot]);
    json_close(out, '}');
}

static void add_calm(json *out, const calm_record *calm) {
    if (!calm->cores) return;
    json_open(out, "calm", '{');
    json_count(out, "attempts", calm->attempts);
    json_count(out, "patience_ns", calm->patience_ns);
    json_count(out, "waited_ns", calm->waited_ns);
    json_open(out, "best_ns", '[');
    for (size_t core = 0; core < calm->cores; core++) json_count(out, NULL, calm->best_ns[core]);
    json_close(out, ']');
    json_open(out, "samples", '[');
    for (size_t slot = 0; slot < calm->slots; slot++) add_sighting(out, calm, slot);
    json_close(out, ']');
    json_close(out, '}');
}

bool print_record(const options *chosen, const measurement *taken, const worker_place *places, int workers) {
    json out;
    if (!json_begin(&out)) return false;
    json_count(&out, "schema", RECORD_SCHEMA);
    json_text(&out, "alg", chosen->engine->name);
    json_text(&out, "op", operation_names[chosen->op]);
    json_count(&out, "bits", chosen->bits);
    if (chosen->op == OP_EXP) json_count(&out, "exp_bits", chosen->exp_bits);
    if (chosen->op != OP_MUL) json_text(&out, "exp", chosen->engine->power ? "own" : exp_method_names[chosen->exp]);
    if (chosen->op == OP_PRIME) json_flag(&out, "table", !chosen->no_table);
    if (is_rsa_operation(chosen->op)) {
        json_text(&out, "split", split_names[chosen->split]);
        json_flag(&out, "crt", uses_private_key(chosen) && !chosen->no_crt);
        json_flag(&out, "blinded", uses_private_key(chosen));
        json_count(&out, "blocks", chosen->split == SPLIT_BLOCKS ? (uint64_t)workers : 1);
    }
    json_count(&out, "seed", chosen->seed);
    json_count(&out, "word_bits", WORD_BITS);
    json_text(&out, "kernel", taken->report.kernel);
    if (taken->report.method) json_text(&out, "method", taken->report.method);
    if (taken->report.block) json_count(&out, "block", taken->report.block);
    if (taken->report.batch) json_count(&out, "batch", taken->report.batch);
    if (chosen->delay_ns) json_count(&out, "delay_ns", chosen->delay_ns);
    if (chosen->threads_per_rank) json_count(&out, "threads_per_rank", chosen->threads_per_rank);
    add_workers(&out, places, workers);
    json_count(&out, "workers_used", (uint64_t)taken->report.workers_used);
    json_count(&out, "iterations", taken->iterations);
    json_counts(&out, "samples_ns", taken->samples_ns, (size_t)chosen->samples);
    if (taken->calm.cores) json_count(&out, "ordinary_ns", taken->ordinary_ns);
    add_calm(&out, &taken->calm);
    if (chosen->profile) add_profile(&out, chosen, taken);
    char result[17];
    snprintf(result, sizeof result, "%" PRIx64, taken->result);
    json_text(&out, "result", result);
    return json_finish(&out);
}

bool print_parameters(const machine_parameters *found, const calm_record *calm, const worker_place *places,
                      int workers) {
    json out;
    if (!json_begin(&out)) return false;
    json_count(&out, "schema", RECORD_SCHEMA);
    json_count(&out, "word_bits", WORD_BITS);
    json_text(&out, "kernel", found->kernel);
    add_workers(&out, places, workers);
#define ADD(name) json_real(&out, #name, found->name)
    ADD(ctu_ns);
    ADD(single_ctu_ns);
    ADD(row_ns);
    ADD(add_ns);
    ADD(ttu_ns);
    ADD(message_ns);
    ADD(barrier_ns);
    ADD(gather_ns);
    ADD(g_ns);
    ADD(l_ns);
    ADD(runtime_barrier_ns);
    ADD(region_ns);
    add_calm(&out, calm);
    return json_finish(&out);
}

status print_case(const program *self, const options *chosen) {
    pool memory = {0};
    operands given = operands_make(chosen, &memory);
    status outcome = memory.failed ? out_of_memory(self) : STATUS_OK;
    if (!outcome) {
        FILE *out = results_file();
        fputs(operation_names[chosen->op], out);
        const number line[] = {given.x, given.y, given.n};
        for (size_t i = 0; i < COUNT_OF(line); i++) {
            fputc(' ', out);
            hex_print(out, line[i]);
        }
        fputc('\n', out);
    }
    pool_free(&memory);
    return outcome;
}
