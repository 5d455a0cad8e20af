/* The machine command: provenance, as each worker's own host shows it. */
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <sys/utsname.h>

#include "base/median.h"
#include "build_info.h"
#include "cli/commands/commands.h"
#include "cli/gather.h"
#include "cli/machine/system.h"

typedef struct {
    worker_place place;
    topology layout;
    struct utsname system;
    char governor[32];
    char boot_id[40]; /* equal on hosts that are containers under one kernel */
    double load, quota, word_product_ns;
    bool has_isa[ISA_COUNT];
} host;

/* A rough pace, from which the harness estimates how long launches will take. A loop is far shorter than a time
 * slice, so the median leaves out those that another process or a hypervisor paused. */
static double time_word_product(void) {
    enum { LENGTH = 64, ROWS = 512, LOOPS = 31 };
    word t[LENGTH] = {0};
    word x[LENGTH] = {0};
    const kernel *rows = kernel_select(ISA_PORTABLE);
    uint64_t ns[LOOPS];
    for (size_t loop = 0; loop < LOOPS; loop++) {
        uint64_t start = clock_ns();
        for (word i = 0; i < ROWS; i++) rows->addmul_2(t, x, i, x, i, LENGTH);
        ns[loop] = clock_ns() - start;
    }
    return (double)median_of(ns, LOOPS) / (2.0 * LENGTH * ROWS);
}

static bool observe_host(host *this_host) {
    const topology *here = &this_host->layout;
    if (!topology_load(&this_host->layout)) return false;
    place_observe(&this_host->place);
    uname(&this_host->system);
    system_governor(this_host->governor, sizeof this_host->governor, here->count ? here->cpus[0].number : 0);
    system_read_line(this_host->boot_id, sizeof this_host->boot_id, "/proc/sys/kernel/random/boot_id");
    getloadavg(&this_host->load, 1);
    this_host->quota = system_cpu_quota("");
    this_host->word_product_ns = time_word_product();
    for (isa set = 0; set < ISA_COUNT; set++) this_host->has_isa[set] = isa_available(set);
    return true;
}

static void add_cpu(json *out, const host *seen, const cpu_info *cpu) {
    json_count(out, "number", cpu->number);
    json_count(out, "core", cpu->core);
    json_count(out, "cache", cpu->cache);
    json_count(out, "cluster", cpu->cluster);
    json_count(out, "numa", cpu->numa);
    json_count(out, "socket", cpu->socket);
    json_count(out, "kind", cpu->kind);
    json_count(out, "grade", cpu->grade);
    json_flag(out, "allowed", !cpu->is_withheld);
    json_flag(out, "usable", seen->layout.synthetic ? !cpu->is_withheld : mask_has(&seen->place.cpus, cpu->number));
}

static void add_host(json *out, const host *seen) {
    json_text(out, "name", seen->place.host);
    json_text(out, "cpu_model", seen->layout.model);
    json_text(out, "cpu_id", seen->layout.identity);
    json_text(out, "architecture", seen->system.machine);
    json_text(out, "system", seen->system.sysname);
    json_text(out, "release", seen->system.release);
    json_text(out, "boot_id", seen->boot_id);
    json_text(out, "governor", seen->governor);
    json_real(out, "load", seen->load);
    if (seen->quota > 0) json_real(out, "cpu_quota", seen->quota);
    json_real(out, "word_product_ns", seen->word_product_ns);
    json_flag(out, "synthetic", seen->layout.synthetic);
    json_flag(out, "kinds_unranked", seen->layout.kinds_unranked);
    json_count(out, "cpus_past_limit", (uint64_t)seen->layout.past_limit);
    JSON_LIST(out, "kernels", set, ISA_COUNT)
        if (seen->has_isa[set]) json_text(out, NULL, isa_names[set]);
    JSON_LIST(out, "cpus", i, seen->layout.count)
        JSON_OBJECT(out, NULL) add_cpu(out, seen, &seen->layout.cpus[i]);
}

static int add_library_file(struct dl_phdr_info *library, size_t size, void *out) {
    (void)size;
    char path[PATH_MAX];
    if (strchr(library->dlpi_name, '/') && realpath(library->dlpi_name, path)) json_text(out, NULL, path);
    return 0;
}

static void add_parameter(json *out, const mb_parameter *declared) {
    JSON_OBJECT(out, declared->name) {
        json_count(out, "preset", declared->preset);
        json_count(out, "least", declared->least);
        json_count(out, "most", declared->most);
    }
}

static void add_engine(json *out, const engine *chosen) {
    const mb_engine *declared = chosen->declared;
    json_text(out, "name", chosen->name);
    json_flag(out, "uses_team", chosen->style == SPMD);
    json_flag(out, "has_power", chosen->power != NULL);
    if (declared && declared->growth != 0) json_real(out, "growth", declared->growth);
    if (declared && declared->takes_workers)
        JSON_LIST(out, "workers", i, MAX_WORKERS)
            if (declared->takes_workers((int)i + 1)) json_count(out, NULL, i + 1);
    JSON_OBJECT(out, "parameters")
        for (const mb_parameter *entry = engine_parameters(chosen); entry->name; entry++) add_parameter(out, entry);
}

static bool print_machine(const program *self, const options *chosen, const host *hosts, int count) {
    json out;
    json_begin(&out);
    json_count(&out, "schema", RECORD_SCHEMA);
    json_text(&out, "program", self->name);
    json_text(&out, "version", BUILD_VERSION);
    json_text(&out, "compiler", BUILD_COMPILER);
    json_text(&out, "flags", BUILD_FLAGS);
    json_text(&out, "command", BUILD_COMMAND);
    json_text(&out, "linked_with", BUILD_LINKED_WITH);
    json_text(&out, "mpi_wrapper", BUILD_MPI_WRAPPER);
    json_text(&out, "engine_compiler", BUILD_ENGINE_COMPILER);
    json_count(&out, "word_bits", WORD_BITS);
    JSON_OBJECT(&out, "libraries") {
        json_text(&out, "topology", topology_source());
        self->describe(&out);
    }
    json_open(&out, "library_files", '[');
    dl_iterate_phdr(add_library_file, &out);
    json_close(&out, ']');
    JSON_OBJECT(&out, "engine") add_engine(&out, chosen->engine);
    JSON_LIST(&out, "hosts", t, count)
        JSON_OBJECT(&out, NULL) add_host(&out, &hosts[t]);
    return json_finish(&out);
}

status run_machine(const program *self, const options *chosen, team *workers) {
    pool memory = {0};
    host *this_host = pool_bytes(&memory, sizeof *this_host);
    status outcome = team_agree(workers, observe_host(this_host)) ? STATUS_OK : no_topology(self);
    const host *hosts = gather_records(workers, this_host, sizeof *this_host, &memory);
    if (!outcome && team_leads(workers) && !print_machine(self, chosen, hosts, workers->size))
        outcome = cannot_print(self);
    pool_free(&memory);
    return outcome;
}
