/* What bench prints. docs/formats.md describes each key. */
#include <inttypes.h>

#include "cli/bench/record.h"
#include "cli/text/hex.h"
#include "cli/text/results.h"
#include "exp/exp.h"

void record_workers(json *out, const worker_place *places, int workers) {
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

static void add_means(json *out, const point *timed, int workers) {
    static const char *const names[] = {[0] = "nothing",
                                        [THROUGH_MEMORY] = "memory",
                                        [THROUGH_WINDOW] = "window",
                                        [THROUGH_MESSAGES] = "messages",
                                        [THROUGH_MEMORY | THROUGH_MESSAGES] = "memory and messages",
                                        [THROUGH_WINDOW | THROUGH_MESSAGES] = "window and messages"};
    json_open(out, "talks_through", '[');
    for (int t = 0; t < workers; t++) json_text(out, NULL, names[timed->means[t]]);
    json_close(out, ']');
}

static void add_timeline(json *out, const point *timed, int workers) {
    json_open(out, "trace", '{');
    json_count(out, "plain_ns", timed->traced.plain_ns);
    json_count(out, "traced_ns", timed->traced.traced_ns);
    uint64_t start = UINT64_MAX;
    for (int t = 0; t < workers; t++)
        if (timed->traced.logs[t]->events->ns < start) start = timed->traced.logs[t]->events->ns;
    json_open(out, "workers", '[');
    for (int t = 0; t < workers; t++) {
        const trace *log = timed->traced.logs[t];
        json_open(out, NULL, '{');
        json_open(out, "phases", '[');
        for (size_t i = 0; i < MOST_PHASES && log->phases[i][0]; i++) json_text(out, NULL, log->phases[i]);
        json_close(out, ']');
        json_open(out, "events", '[');
        for (const event *each = log->events; each < log->events + log->count; each++)
            json_counts(out, NULL, (uint64_t[]){each->ns - start, each->kind, each->detail, each->peer, each->bytes},
                        5);
        json_close(out, ']');
        json_close(out, '}');
    }
    json_close(out, ']');
    json_close(out, '}');
}

static void add_profile(json *out, const point *timed) {
    static const char *const names[ACTIVITY_COUNT] = {"computing", "waiting", "communicating", "merging", "imbalance"};
    const sample *end = sample_in_hand(timed);
    int workers = timed->cores;
    json_open(out, "profile", '{');
    json_open(out, "samples_ns", '[');
    for (const sample *each = timed->samples; each < end; each++) json_count(out, NULL, each->profiled_ns);
    json_close(out, ']');
    json_open(out, "workers_ns", '[');
    for (int t = 0; t < workers; t++) {
        json_open(out, NULL, '{');
        for (size_t doing = 0; doing < ACTIVITY_COUNT; doing++) {
            uint64_t ns = 0;
            for (const sample *each = timed->samples; each < end; each++) ns += each->accounts[t].ns[doing];
            json_count(out, names[doing], ns);
        }
        json_close(out, '}');
    }
    json_close(out, ']');
    json_open(out, "useful_ns", '[');
    for (const sample *each = timed->samples; each < end; each++) {
        json_open(out, NULL, '[');
        for (const profile *own = each->accounts; own < each->accounts + workers; own++)
            json_count(out, NULL, own->ns[COMPUTING] + own->ns[MERGING]);
        json_close(out, ']');
    }
    json_close(out, ']');
    uint64_t messages = 0;
    uint64_t bytes = 0;
    for (const profile *own = timed->samples->accounts; own < timed->samples->accounts + workers; own++) {
        messages += own->messages;
        bytes += own->bytes;
    }
    json_count(out, "messages", messages);
    json_count(out, "bytes", bytes);
    if (timed->traced.logs) add_timeline(out, timed, workers);
    json_close(out, '}');
}

static void add_sightings(json *out, const sample *taken, size_t cores) {
    float lost = 0;
    json_open(out, NULL, '{');
    json_open(out, "readings_ns", '[');
    for (const sighting *seen = taken->seen; seen < taken->seen + cores; seen++) {
        json_count(out, NULL, seen->reading_ns);
        if (seen->lost > lost) lost = seen->lost;
    }
    json_close(out, ']');
    json_real(out, "lost", lost);
    json_flag(out, "stands", taken->disturbance < DISTURBANCE_ALLOWED);
    json_close(out, '}');
}

void record_calm(json *out, calm_record calm) {
    json_open(out, "calm", '{');
    json_count(out, "attempts", calm.attempts);
    json_count(out, "patience_ns", calm.wait_budget_ns);
    json_count(out, "waited_ns", calm.waited_ns);
    json_open(out, "best_ns", '[');
    for (size_t core = 0; core < calm.cores; core++) json_count(out, NULL, calm.best_ns[core]);
    json_close(out, ']');
    json_open(out, "samples", '[');
    for (size_t i = 0; i < calm.count; i++) add_sightings(out, &calm.samples[i], calm.cores);
    json_close(out, ']');
    json_close(out, '}');
}

static void add_samples(json *out, const launch *within, const point *timed) {
    const sample *end = sample_in_hand(timed);
    json_count(out, "iterations", timed->parts->iterations);
    json_open(out, "samples_ns", '[');
    for (const sample *each = timed->samples; each < end; each++) json_count(out, NULL, each->ns);
    json_close(out, ']');
    if (timed->samples->distance_ns[0]) {
        json_open(out, "distances_ns", '[');
        for (const sample *each = timed->samples; each < end; each++)
            json_counts(out, NULL, (uint64_t[]){each->distance_ns[0], each->distance_ns[1]}, 2);
        json_close(out, ']');
    }
    if (!within->run->chosen.watched) return;
    json_count(out, "ordinary_ns", timed->ordinary_ns);
    record_calm(out, (calm_record){timed->samples, (size_t)timed->chosen->samples, (size_t)timed->cores, timed->best_ns,
                                   timed->attempts, within->wait_budget_ns, within->waited_ns});
}

static void add_parameters(json *out, const recipe *how) {
    const mb_parameter *list = engine_parameters(how->engine);
    if (!list->name) return;
    json_open(out, "parameters", '{');
    for (int place = 0; list[place].name; place++) json_count(out, list[place].name, recipe_parameter(how, place));
    json_close(out, '}');
}

bool print_record(const launch *within, const point *self, size_t group, const worker_place *places) {
    const options *chosen = self->chosen;
    const engine_report *report = &self->parts->job.report;
    int workers = chosen->is_solo ? 1 : within->run->count.workers;
    json out;
    if (!json_begin(&out)) return false;
    json_count(&out, "schema", RECORD_SCHEMA);
    if (within->count > 1) {
        json_count(&out, "point", (uint64_t)(self - within->points));
        json_count(&out, "group", group);
    }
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
    json_text(&out, "kernel", report->kernel);
    if (report->method) json_text(&out, "method", report->method);
    if (report->reduction) json_text(&out, "reduction", report->reduction);
    if (report->block) json_count(&out, "block", report->block);
    if (report->batch) json_count(&out, "batch", report->batch);
    add_parameters(&out, &self->parts->job.how);
    if (chosen->delay_ns) json_count(&out, "delay_ns", chosen->delay_ns);
    if (chosen->threads_per_rank && !chosen->is_solo) json_count(&out, "threads_per_rank", chosen->threads_per_rank);
    if (within->run->program->start_processes) json_text(&out, "transport", transport_names[chosen->transport]);
    if (self->means && workers > 1) add_means(&out, self, workers);
    record_workers(&out, places, workers);
    json_count(&out, "workers_used", (uint64_t)report->workers_used);
    add_samples(&out, within, self);
    if (chosen->profile) add_profile(&out, self);
    char result[17];
    snprintf(result, sizeof result, "%" PRIx64, self->parts->result);
    json_text(&out, "result", result);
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
