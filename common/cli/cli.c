#include "cli/cli.h"

#include <errno.h>

#include "build_info.h"
#include "cli/machine/system.h"
#include "cli/session.h"
#include "cli/text/results.h"

static bool needs_team(const options *chosen) {
    return !chosen->help && !chosen->version && chosen->command != COMMAND_LIST && !chosen->print_case;
}

static void run_alone(const program *self, const options *chosen) {
    if (chosen->help) {
        print_help(self);
    } else if (chosen->version) {
        printf("%s %s, %d-bit words\n", self->name, BUILD_VERSION, WORD_BITS);
    } else if (chosen->command == COMMAND_LIST) {
        for (size_t i = 0; program_engine(self, i); i++)
            printf("%-18s %s\n", program_engine(self, i)->name, program_engine(self, i)->summary);
    } else {
        print_case(chosen);
    }
}

/* A rank may refuse what the others accept, as when its CPU alone lacks a kernel. They must not wait for it. */
static status agree_to_start(const program *self, status mine) {
    bool is_mine = false;
    status worst = self->worst_status ? self->worst_status(mine, &is_mine) : mine;
    if (worst && is_mine && self->silent) {
        char host[HOST_NAME_BYTES];
        system_host_name(host);
        fprintf(stderr, "%s on %s: %s\n", self->name, host, self->kept_message);
    }
    return worst;
}

status cli_main(program self, int argc, char **argv) {
    char kept_message[MESSAGE_BYTES] = "";
    self.kept_message = kept_message;
    self.silent = self.start_processes != NULL; /* until it knows its rank */
    fatal_start((fatal_hooks){self.name, self.end_all_ranks, self.window_problem});
    session run = {.program = &self};
    status outcome = options_parse(&run.chosen, &self, argc, argv);
    if (!outcome) place_process(&self, &run.chosen);
    if (self.start_processes) self.start_processes(&self, outcome ? 1 : threads_in_rank(&run.chosen));
    if (*kept_message && !self.silent) complain(&self, outcome, "%s", kept_message);

    /* MPI libraries may turn buffering off, and a launcher can interleave the pieces of a line. */
    static char output_buffer[1 << 16];
    fflush(stdout); /* of what they have logged */
    if (!self.silent) setvbuf(stdout, output_buffer, _IOFBF, sizeof output_buffer);

    if (!outcome) outcome = options_complete(&run.chosen, &self);
    if (!outcome && run.chosen.records && !self.silent && !results_open(run.chosen.records))
        outcome = complain(&self, STATUS_BAD_INPUT, "cannot write %s: %s", run.chosen.records, strerror(errno));
    bool on_team = !outcome && needs_team(&run.chosen);
    if (on_team) outcome = count_workers(&self, &run.chosen, &run.here, &run.count);
    outcome = agree_to_start(&self, outcome);
    if (!outcome && on_team)
        outcome = session_run(&run);
    else if (!outcome && !self.silent)
        run_alone(&self, &run.chosen);
    options_free(&run.chosen);

    if (!self.silent && !results_close()) return cannot_print(&self);
    return fflush(stdout) || ferror(stdout) ? cannot_print(&self) : outcome;
}
