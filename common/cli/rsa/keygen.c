/* The rsa keygen command, which writes a new key's files. The arithmetic is in common/rsa/keygen.c. */
#include <errno.h>

#include "cli/commands/commands.h"

void warn_of_short_key(const program *self, size_t bits) {
    if (bits < 2048) complain(self, STATUS_OK, "warning: a key of %zu bits is weak. Real ones have 2048 or more", bits);
}

#ifdef HAVE_CRYPTO
#include "cli/machine/system.h"
#include "cli/rsa/output.h"
#include "cli/rsa/pem.h"

enum { SECRET, PUBLIC };

static void show_progress(void) { fputc('.', stderr); }

/* This comes before the search, which can take an hour. */
static status open_outputs(const program *self, const char *const paths[2], output targets[2]) {
    for (int i = SECRET; i <= PUBLIC && paths[i]; i++)
        if (!output_open(&targets[i], paths[i], i == SECRET ? FILE_PRIVATE : 0))
            return complain(self, STATUS_BAD_INPUT, "cannot write %s: %s", paths[i],
                            errno == EEXIST ? "it exists, and a key never replaces a file" : strerror(errno));
    return STATUS_OK;
}

static status write_outputs(const program *self, const options *chosen, const rsa_key *key, output targets[2]) {
    for (int i = SECRET; i <= PUBLIC && targets[i].file; i++) {
        if (!pem_write(targets[i].file, key, chosen->pkcs1 ? FORMAT_PKCS1 : FORMAT_PKCS8, i == SECRET) ||
            !output_commit(&targets[i]))
            return complain(self, STATUS_FAILED, "cannot write %s: %s",
                            i == SECRET ? chosen->output : chosen->public_output, strerror(errno));
        output_close(&targets[i]);
        targets[i] = (output){0};
    }
    return STATUS_OK;
}

status run_rsa_keygen(const program *self, const options *chosen, const recipe *alone, team *workers) {
    bool leads = team_leads(workers);
    const char *const paths[2] = {chosen->output, chosen->public_output};
    output targets[2] = {0};
    status outcome = leads ? open_outputs(self, paths, targets) : STATUS_OK;
    team_broadcast(workers, &outcome, sizeof outcome);
    pool memory = {0};
    if (!outcome) {
        size_t bits = (size_t)chosen->bits;
        if (leads) {
            warn_of_short_key(self, bits);
            fprintf(stderr, "Searching for two primes of %zu bits, %d candidates a dot: ", bits / 2, workers->size);
        }
        rsa_key key;
        prime_search search = {.alone = alone, .workers = workers, .draw = system_random, .progress = show_progress};
        rsa_generate(&key, search, bits, &memory);
        if (leads) {
            fputc('\n', stderr);
            outcome = write_outputs(self, chosen, &key, targets);
        }
    }
    for (int i = SECRET; i <= PUBLIC; i++) output_close(&targets[i]);
    pool_free(&memory);
    return outcome;
}
#endif
