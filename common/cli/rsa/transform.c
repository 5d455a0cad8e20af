/* encrypt, decrypt, sign and verify. The leader reads a batch of blocks, the team works on it, and the leader
 * writes it. A batch is one block, or one for each worker, so memory does not grow with the file. */
#ifdef HAVE_CRYPTO
#include <errno.h>

#include "cli/commands/commands.h"
#include "cli/machine/system.h"
#include "cli/rsa/bignum.h"
#include "cli/rsa/output.h"
#include "cli/rsa/padding.h"
#include "cli/rsa/pem.h"

/* The leader's. */
typedef struct {
    const program *program;
    const options *chosen;
    rsa_key key;
    size_t bytes;
    FILE *in;
    output out;
    padder blocks;
    bool has_read_all;
    unsigned char signed_block[MOST_BLOCK_BYTES];
} files;

typedef struct {
    status outcome;
    size_t count; /* 0 at the end */
} batch;

static status cannot(const files *at, status outcome, const char *verb, const char *path) {
    return complain(at->program, outcome, "cannot %s %s: %s", verb, path, strerror(errno));
}

static bool is_signing(const options *chosen) {
    return chosen->command == COMMAND_SIGN || chosen->command == COMMAND_VERIFY;
}

static status open_output(files *at) {
    const options *chosen = at->chosen;
    if (output_is_same_file(chosen->output, chosen->input) || output_is_same_file(chosen->output, chosen->key))
        return complain(at->program, STATUS_BAD_INPUT, "--out names an input, which would be lost");
    int rules = FILE_MAY_STREAM;
    if (chosen->command == COMMAND_DECRYPT) rules |= FILE_PRIVATE;
    if (chosen->force) rules |= FILE_MAY_REPLACE;
    if (output_open(&at->out, chosen->output, rules)) return STATUS_OK;
    if (errno != EEXIST) return cannot(at, STATUS_BAD_INPUT, "write", chosen->output);
    return complain(at->program, STATUS_BAD_INPUT, "%s exists. To replace it, add --force", chosen->output);
}

static status open_files(files *at, stored_key *stored) {
    const options *chosen = at->chosen;
    FILE *file = fopen(chosen->key, "rb");
    if (!file) return cannot(at, STATUS_BAD_INPUT, "open", chosen->key);
    const char *problem = pem_read(stored, file);
    fclose(file);
    rsa_key key = key_view(stored);
    if (!problem) problem = rsa_refusal(chosen->engine, number_bits(key.n), number_bits(key.e));
    if (!problem && uses_private_key(chosen) && !key.d.length)
        problem = "it is a public key, and this needs the private one";
    at->blocks = (padder){.scheme = chosen->padding, .bytes = ceil_div(number_bits(key.n), 8)};
    if (!problem && !is_signing(chosen) && !padder_room(&at->blocks))
        problem = "OAEP needs a key of 529 bits or more. A shorter one works with --padding pkcs1";
    if (problem) return complain(at->program, STATUS_BAD_INPUT, "cannot use %s: %s", chosen->key, problem);

    at->in = fopen(chosen->input, "rb");
    if (!at->in) return cannot(at, STATUS_BAD_INPUT, "open", chosen->input);
    return chosen->command == COMMAND_VERIFY ? STATUS_OK : open_output(at);
}

static status bad_signature(const files *at) {
    return complain(at->program, STATUS_FAILED, "the signature is not valid");
}

static batch read_signed(files *at, unsigned char *block) {
    at->has_read_all = true;
    if (!pad_for_signing(at->signed_block, at->bytes, at->in))
        return (batch){cannot(at, STATUS_BAD_INPUT, "read", at->chosen->input), 0};
    memcpy(block, at->signed_block, at->bytes);
    if (at->chosen->command == COMMAND_SIGN) return (batch){STATUS_OK, 1};

    FILE *file = fopen(at->chosen->signature, "rb");
    if (!file) return (batch){cannot(at, STATUS_BAD_INPUT, "open", at->chosen->signature), 0};
    bool right_length = fread(block, 1, at->bytes, file) == at->bytes && getc(file) == EOF;
    fclose(file);
    return (batch){right_length ? STATUS_OK : bad_signature(at), 1};
}

/* Every cause gets the same message, so that it tells nothing of what a block holds. */
static status undecryptable(const files *at) {
    return complain(at->program, STATUS_BAD_INPUT,
                    "cannot decrypt %s: this is the wrong key, or the file is damaged, or it has another padding. "
                    "A file in PKCS#1 v1.5 needs --padding pkcs1",
                    at->chosen->input);
}

/* An empty file is one block with an empty message, so an empty ciphertext is always a damaged one. */
static batch read_block(files *at, unsigned char *block) {
    if (at->has_read_all) return (batch){0};
    if (is_signing(at->chosen)) return read_signed(at, block);
    bool encrypts = at->chosen->command == COMMAND_ENCRYPT;
    unsigned char message[MOST_BLOCK_BYTES];
    size_t count = encrypts ? fread(message, 1, padder_room(&at->blocks), at->in) : fread(block, 1, at->bytes, at->in);
    at->has_read_all = ungetc(getc(at->in), at->in) == EOF;
    if (ferror(at->in)) return (batch){cannot(at, STATUS_BAD_INPUT, "read", at->chosen->input), 0};
    if (!encrypts) return (batch){count == at->bytes ? STATUS_OK : undecryptable(at), 1};
    if (padder_pad(&at->blocks, block, message, count, at->has_read_all)) return (batch){STATUS_OK, 1};
    return (batch){cannot(at, STATUS_FAILED, "read", "random bytes"), 0};
}

static batch read_batch(files *at, word *numbers, size_t most) {
    size_t s = at->key.n.length;
    unsigned char block[MOST_BLOCK_BYTES];
    size_t count = 0;
    for (; count < most; count++) {
        batch one = read_block(at, block);
        if (one.outcome || !one.count) return (batch){one.outcome, count};
        if (number_compare(block_to_number(numbers + count * s, s, block, at->bytes), at->key.n) >= 0)
            return (batch){at->chosen->command == COMMAND_VERIFY ? bad_signature(at) : undecryptable(at), 0};
    }
    return (batch){STATUS_OK, count};
}

static status write_batch(files *at, const word *numbers, size_t count) {
    size_t s = at->key.n.length;
    unsigned char block[MOST_BLOCK_BYTES];
    unsigned char message[MOST_BLOCK_BYTES] = {0};
    for (size_t i = 0; i < count; i++) {
        block_from_number(block, at->bytes, (number){numbers + i * s, s}); /* number_of would branch on zeros */
        if (at->chosen->command == COMMAND_VERIFY)
            return memcmp(block, at->signed_block, at->bytes) ? bad_signature(at) : STATUS_OK;
        bool decrypts = at->chosen->command == COMMAND_DECRYPT;
        int length =
            decrypts ? padder_unpad(&at->blocks, message, block, at->has_read_all && i + 1 == count) : (int)at->bytes;
        if (length < 0) return undecryptable(at);
        if (fwrite(decrypts ? message : block, 1, (size_t)length, at->out.file) != (size_t)length)
            return cannot(at, STATUS_FAILED, "write", at->chosen->output);
    }
    return STATUS_OK;
}

/* With a block for each worker, the results are gathered. Otherwise every worker has the one result. */
static status work_on_batch(const files *at, const rsa_job *job, team *workers, word *numbers, size_t count,
                            word *result) {
    size_t s = at->key.n.length;
    bool dealt = at->chosen->split == SPLIT_BLOCKS;
    size_t mine = dealt ? (size_t)workers->rank : 0;
    bool is_right =
        mine >= count || rsa_apply(job, uses_private_key(at->chosen), result, number_of(numbers + mine * s, s));
    if (!team_agree(workers, is_right)) {
        const char *why = "the key is inconsistent, or the arithmetic is wrong";
        if (team_leads(workers))
            complain(at->program, STATUS_FAILED, "the result failed its check and is withheld: %s", why);
        return STATUS_FAILED;
    }
    if (dealt)
        team_gather(workers, numbers, result, s);
    else
        words_copy(numbers, result, s);
    return STATUS_OK;
}

static status run_batches(files *at, const rsa_job *job, team *workers, pool *memory) {
    size_t s = at->key.n.length;
    size_t most = at->chosen->split == SPLIT_BLOCKS ? (size_t)workers->size : 1;
    word *numbers = pool_words(memory, most * s);
    word *result = pool_words(memory, s);
    bool leads = team_leads(workers);
    need_memory(team_reserve(workers, (traffic){.gather = s}));
    for (batch next = {0};;) {
        if (leads && !next.outcome) next = read_batch(at, numbers, most);
        team_broadcast(workers, &next, sizeof next);
        if (next.outcome || !next.count) return next.outcome;
        team_broadcast(workers, numbers, next.count * s * sizeof(word));
        next.outcome = work_on_batch(at, job, workers, numbers, next.count, result);
        if (leads && !next.outcome) next.outcome = write_batch(at, numbers, next.count);
    }
}

status run_rsa_transform(const program *self, const options *chosen, const recipe *how, team *workers) {
    pool memory = {0};
    bool leads = team_leads(workers);
    files at = {.program = self, .chosen = chosen};
    stored_key *stored = pool_bytes(&memory, sizeof *stored);
    status outcome = leads ? open_files(&at, stored) : STATUS_OK;
    team_broadcast(workers, &outcome, sizeof outcome);
    if (!outcome) {
        team_broadcast(workers, stored, sizeof *stored);
        at.key = key_view(stored);
        at.bytes = ceil_div(number_bits(at.key.n), 8);
        if (leads) warn_of_short_key(self, number_bits(at.key.n));
        rsa_job job = rsa_job_for(chosen, &at.key, how, workers);
        rsa_open(&job);
        outcome = run_batches(&at, &job, workers, &memory);
        rsa_close(&job);
    }
    if (leads && !outcome && chosen->command == COMMAND_VERIFY) puts("the signature is valid");
    if (at.out.file && !outcome && !output_commit(&at.out))
        outcome = cannot(&at, STATUS_FAILED, "write", chosen->output);
    output_close(&at.out);
    if (at.in) fclose(at.in);
    pool_free(&memory);
    return outcome;
}
#endif
