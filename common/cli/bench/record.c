/* What bench and parameters print. docs/formats.md describes each key. */
#include <inttypes.h>

#include "cli/bench/point.h"
#include "cli/text/hex.h"
#include "cli/text/results.h"
#include "exp/exp.h"

static void add_workers(json *out, const worker_place *places, int workers) {
    JSON_LIST(out, "workers", t, workers)
        JSON_OBJECT(out, NULL) {
            json_text(out, "host", places[t].host);
            JSON_LIST(out, "cpus", cpu, MAX_CPUS)
                if (mask_has(&places[t].cpus, (int)cpu)) json_count(out, NULL, cpu);
        }
}

static void add_peak_memory(json *out, const worker_place *places, int workers) {
    uint64_t peak_kb = 0;
    for (int t = 0; t < workers; t++)
        if (places[t].peak_memory_kb > peak_kb) peak_kb = places[t].peak_memory_kb;
    if (peak_kb) json_count(out, "peak_memory_kb", peak_kb);
}

static void add_means(json *out, const point *timed, int workers) {
    static const char *const names[] = {[0] = "nothing",
                                        [THROUGH_MEMORY] = "memory",
                                        [THROUGH_WINDOW] = "window",
                                        [THROUGH_MESSAGES] = "messages",
                                        [THROUGH_MEMORY | THROUGH_MESSAGES] = "memory and messages",
                                        [THROUGH_WINDOW | THROUGH_MESSAGES] = "window and messages"};
    JSON_LIST(out, "talks_through", t, workers) json_text(out, NULL, names[timed->means[t]]);
}

static void add_timeline(json *out, const timeline *traced, int workers) {
    json_count(out, "plain_ns", traced->plain_ns);
    json_count(out, "traced_ns", traced->traced_ns);
    uint64_t start = UINT64_MAX;
    for (int t = 0; t < workers; t++)
        if (traced->logs[t]->events->ns < start) start = traced->logs[t]->events->ns;
    JSON_LIST(out, "workers", t, workers)
        JSON_OBJECT(out, NULL) {
            const trace *log = traced->logs[t];
            JSON_LIST(out, "phases", i, MOST_PHASES)
                if (log->phases[i][0]) json_text(out, NULL, log->phases[i]);
            JSON_LIST(out, "events", i, log->count) {
                const event *logged = &log->events[i];
                const uint64_t fields[] = {logged->ns - start, logged->kind, logged->detail, logged->peer,
                                           logged->bytes};
                JSON_LIST(out, NULL, j, COUNT_OF(fields)) json_count(out, NULL, fields[j]);
            }
        }
}

static void add_profile(json *out, const point *timed) {
    static const char *const names[ACTIVITY_COUNT] = {"computing", "waiting", "communicating", "merging", "imbalance"};
    const sample *taken = timed->samples;
    uint64_t messages = 0;
    uint64_t bytes = 0;
    JSON_LIST(out, "samples_ns", i, timed->chosen->samples) json_count(out, NULL, taken[i].profiled_ns);
    JSON_LIST(out, "workers_ns", t, timed->cores)
        JSON_OBJECT(out, NULL) {
            for (size_t doing = 0; doing < ACTIVITY_COUNT; doing++) {
                uint64_t ns = 0;
                for (size_t i = 0; i < timed->chosen->samples; i++) ns += taken[i].accounts[t].ns[doing];
                json_count(out, names[doing], ns);
            }
            messages += taken->accounts[t].messages;
            bytes += taken->accounts[t].bytes;
        }
    JSON_LIST(out, "useful_ns", i, timed->chosen->samples)
        JSON_LIST(out, NULL, t, timed->cores)
            json_count(out, NULL, taken[i].accounts[t].ns[COMPUTING] + taken[i].accounts[t].ns[MERGING]);
    json_count(out, "messages", messages);
    json_count(out, "bytes", bytes);
    if (timed->traced.logs)
        JSON_OBJECT(out, "trace") add_timeline(out, &timed->traced, timed->cores);
}

static void add_calm(json *out, const launch *within, const point *timed) {
    json_count(out, "attempts", timed->attempts);
    json_count(out, "patience_ns", within->wait_budget_ns);
    json_count(out, "waited_ns", within->waited_ns);
    json_real(out, "most_slowness", MOST_SLOWNESS);
    json_real(out, "most_lost", MOST_LOST);
    JSON_LIST(out, "best_ns", core, timed->cores) json_count(out, NULL, timed->best_ns[core]);
    JSON_LIST(out, "samples", i, timed->chosen->samples)
        JSON_OBJECT(out, NULL) {
            const core_reading *seen = timed->samples[i].seen;
            float lost = 0;
            for (int core = 0; core < timed->cores; core++) lost = seen[core].lost > lost ? seen[core].lost : lost;
            JSON_LIST(out, "readings_ns", core, timed->cores) json_count(out, NULL, seen[core].reading_ns);
            json_real(out, "lost", lost);
            json_flag(out, "stands", timed->samples[i].disturbance < DISTURBANCE_ALLOWED);
        }
}

static void add_samples(json *out, const launch *within, const point *timed) {
    json_count(out, "iterations", timed->length.iterations);
    JSON_LIST(out, "samples_ns", i, timed->chosen->samples) json_count(out, NULL, timed->samples[i].ns);
    if (timed->samples->distance_ns[0])
        JSON_LIST(out, "distances_ns", i, timed->chosen->samples)
            JSON_LIST(out, NULL, side, 2) json_count(out, NULL, timed->samples[i].distance_ns[side]);
    if (within->run->chosen.watched) json_count(out, "ordinary_ns", timed->ordinary_ns);
    if (timed->chosen->profile)
        JSON_OBJECT(out, "profile") add_profile(out, timed);
    char result[17];
    snprintf(result, sizeof result, "%" PRIx64, timed->parts->result);
    json_text(out, "result", result);
}

static void add_probe(json *out, const point *timed) {
    static const char *const names[PARAMETER_COUNT] = {
        "ctu_ns", "single_ctu_ns",      "row_ns",   "add_ns", "ttu_ns", "message_ns", "barrier_ns", "gather_ns", "g_ns",
        "l_ns",   "runtime_barrier_ns", "region_ns"};
    size_t workers = (size_t)timed->cores;
    json_text(out, "kernel", isa_names[kernel_select(timed->chosen->ceiling)->set]);
    for (size_t i = 0; i < PARAMETER_COUNT; i++) json_real(out, names[i], timed->samples->parameters_ns[i]);
    if (timed->pairs_ns)
        JSON_LIST(out, "pairs_ns", t, workers - 1)
            JSON_LIST(out, NULL, other, workers)
                if (other > t) json_count(out, NULL, timed->pairs_ns[t * workers + other]);
}

static void add_parameters(json *out, const recipe *how) {
    const mb_parameter *list = engine_parameters(how->engine);
    if (!list->name) return;
    JSON_OBJECT(out, "parameters")
        for (int i = 0; list[i].name; i++) json_count(out, list[i].name, recipe_parameter(how, i));
}

static void add_work(json *out, const launch *within, const point *self, int workers) {
    const options *chosen = self->chosen;
    const engine_report *report = &self->parts->job.report;
    json_text(out, "alg", chosen->engine->name);
    json_text(out, "op", operation_names[chosen->op]);
    json_count(out, "bits", chosen->bits);
    if (chosen->op == OP_EXP) json_count(out, "exp_bits", chosen->exp_bits);
    if (chosen->op != OP_MUL) json_text(out, "exp", chosen->engine->power ? "own" : exp_method_names[chosen->exp]);
    if (chosen->op == OP_PRIME) json_flag(out, "table", !chosen->no_table);
    if (is_rsa_operation(chosen->op)) {
        json_text(out, "split", split_names[chosen->split]);
        json_flag(out, "crt", uses_private_key(chosen) && !chosen->no_crt);
        json_flag(out, "blinded", uses_private_key(chosen));
        json_count(out, "blocks", chosen->split == SPLIT_BLOCKS ? (uint64_t)workers : 1);
    }
    json_count(out, "seed", chosen->seed);
    json_text(out, "kernel", report->kernel);
    if (report->method) json_text(out, "method", report->method);
    if (report->reduction) json_text(out, "reduction", report->reduction);
    if (report->block) json_count(out, "block", report->block);
    if (report->batch) json_count(out, "batch", report->batch);
    add_parameters(out, &self->parts->job.how);
    if (chosen->delay_ns) json_count(out, "delay_ns", chosen->delay_ns);
    if (chosen->threads_per_rank && !chosen->is_solo) json_count(out, "threads_per_rank", chosen->threads_per_rank);
    if (within->run->program->start_processes) json_text(out, "transport", transport_names[chosen->transport]);
    if (self->means && workers > 1) add_means(out, self, workers);
    json_count(out, "workers_used", (uint64_t)report->workers_used);
    add_samples(out, within, self);
}

static void begin_record(json *out, const launch *within, const point *self) {
    static const char *const statuses[] = {[POINT_OK] = "ok", [POINT_WRONG] = "wrong", [POINT_FAILED] = "failed"};
    json_begin(out);
    json_count(out, "schema", RECORD_SCHEMA);
    if (within->count > 1) {
        json_count(out, "point", (uint64_t)(self - within->points));
        json_count(out, "group", self->group);
    }
    json_text(out, "status", statuses[self->status]);
}

bool print_failure(const launch *within, const point *self, const char *reason) {
    json out;
    begin_record(&out, within, self);
    json_text(&out, "reason", reason);
    return json_finish(&out);
}

bool print_record(const launch *within, const point *self, const worker_place *places) {
    int workers = self->chosen->is_solo ? 1 : within->run->count.workers;
    json out;
    begin_record(&out, within, self);
    if (is_probe(self->chosen))
        add_probe(&out, self);
    else
        add_work(&out, within, self, workers);
    json_count(&out, "word_bits", WORD_BITS);
    add_workers(&out, places, workers);
    if (within->count == 1) add_peak_memory(&out, places, workers); /* a process has one peak, for all its points */
    if (within->run->chosen.watched)
        JSON_OBJECT(&out, "calm") add_calm(&out, within, self);
    return json_finish(&out);
}

void print_case(const options *chosen) {
    pool memory = {0};
    operands given = operands_make(chosen, &memory);
    FILE *out = results_file();
    fputs(operation_names[chosen->op], out);
    const number line[] = {given.x, given.y, given.n};
    for (size_t i = 0; i < COUNT_OF(line); i++) {
        fputc(' ', out);
        hex_print(out, line[i]);
    }
    fputc('\n', out);
    pool_free(&memory);
}
