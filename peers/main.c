/* The peers binary. It gives the shared front end GMP and OpenSSL as engines, on one core. */
#include <gmp.h>
#include <openssl/crypto.h>

#include "cli/cli.h"
#include "peers.h"

static void describe(json *out) {
    json_text(out, "gmp", gmp_version);
    json_text(out, "openssl", OpenSSL_version(OPENSSL_VERSION));
}

static bool enter(int workers, team_body *body, void *argument) {
    (void)workers;
    team solo = team_solo();
    body(&solo, argument);
    return true;
}

int main(int argc, char **argv) {
    static const engine *const engines[] = {&gmp_engine, &openssl_engine, NULL};
    const program self = {
        .name = "peers",
        .about = "GMP and OpenSSL behind montbench's commands, on one core",
        .launch = "",
        .default_engine = "gmp",
        .engine_tables = {engines},
        .enter = enter,
        .processes = 1,
        .describe = describe,
    };
    return (int)cli_main(self, argc, argv);
}
