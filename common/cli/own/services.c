/* The team trusts its callers. Here every rule is checked, since a broken one would corrupt memory or hang. */
#include "cli/own/services.h"

#include <unistd.h>

_Static_assert((int)MB_TO_NEXT == TO_NEXT && (int)MB_TO_PREVIOUS == TO_PREVIOUS && (int)MB_FROM_LEADER == FROM_LEADER,
               "a channel is passed on as it is");

void own_engine_fail(const mb_context *ctx, const char *problem) {
    const own_engine *loaded = own_engine_of(ctx->core);
    fprintf(stderr, "%s: engine %s: %s\n", loaded->program_name, loaded->base.name, problem);
    _exit(STATUS_FAILED);
}

static void require(const mb_context *ctx, bool holds, const char *problem) {
    if (!holds) own_engine_fail(ctx, problem);
}

static team *team_of(const mb_context *ctx) { return ctx->core->how.team; }

static void *allocate(mb_context *ctx, size_t bytes) {
    void *memory = bytes <= PTRDIFF_MAX ? pool_bytes(&ctx->memory, bytes) : NULL;
    require(ctx, memory, "mb_allocate ran out of memory");
    return memory;
}

static void set_element_words(mb_context *ctx, size_t words) {
    require(ctx, ctx->is_preparing, "mb_set_element_words belongs in prepare");
    require(ctx, words && words <= PTRDIFF_MAX / sizeof(word), "mb_set_element_words got an impossible length");
    require(ctx, words >= ctx->core->n.length || own_engine_of(ctx->core)->theirs->to_element,
            "without to_element, an element needs at least s words");
    ctx->core->element_words = words;
}

static void reduce(mb_context *ctx, word *r, const word *x, size_t words) {
    number n = ctx->core->n;
    pool mark = ctx->memory;
    word *scratch = allocate(ctx, number_divide_scratch(words, n.length) * sizeof(word));
    number_divide(ctx->core->rows, NULL, r, number_of(x, words), n, scratch);
    pool_rewind(&ctx->memory, mark);
}

static mb_row *row_kernel(mb_context *ctx) {
    require(ctx, ctx->is_preparing, "mb_row_kernel belongs in prepare");
    ctx->core->report.kernel = isa_names[ctx->core->rows->set];
    return ctx->core->rows->row1;
}

static int worker(mb_context *ctx) { return team_of(ctx)->rank; }
static int workers(mb_context *ctx) { return team_of(ctx)->size; }

static void reserve(mb_context *ctx, size_t channel_words, size_t gather_words) {
    require(ctx, ctx->is_preparing && !ctx->has_open_round, "mb_reserve belongs in prepare, outside any round");
    require(ctx, max_size(channel_words, gather_words) <= 4 * MAX_BITS, "mb_reserve got an impossible length");
    ctx->channel_words = channel_words;
    ctx->gather_words = gather_words;
    traffic most = {channel_words, channel_words, gather_words};
    require(ctx, team_reserve(team_of(ctx), most), "mb_reserve ran out of memory");
}

static void close_round(mb_context *ctx) {
    memset(ctx->sent, 0, sizeof ctx->sent);
    memset(ctx->received, 0, sizeof ctx->received);
    ctx->has_open_round = false;
}

static void gather(mb_context *ctx, word *all, const word *mine, size_t words) {
    require(ctx, words && words <= ctx->gather_words, "mb_gather takes from 1 word up to what mb_reserve was given");
    team_gather(team_of(ctx), all, mine, words);
    close_round(ctx);
}

static void barrier(mb_context *ctx) {
    team_barrier(team_of(ctx));
    close_round(ctx);
}

static void alltoall(mb_context *ctx, void *in, const void *out, size_t block_bytes) {
    require(ctx, !ctx->has_open_round, "mb_alltoall belongs between rounds");
    require(ctx, block_bytes <= MAX_BITS, "mb_alltoall got an impossible length");
    require(ctx, team_alltoall(team_of(ctx), in, out, block_bytes), "mb_alltoall ran out of memory");
}

static void count_message(mb_context *ctx, size_t *so_far, size_t words) {
    require(ctx, workers(ctx) > 1, "a worker that is alone cannot send or receive");
    require(ctx, words, "a message needs at least 1 word");
    require(ctx, words <= ctx->channel_words - *so_far, "a round has more words than mb_reserve was given");
    *so_far += words;
    ctx->has_open_round = true;
}

static channel on_ring(mb_context *ctx, mb_channel way) {
    require(ctx, (unsigned)way < BY_NUMBER, "a message needs a channel");
    return (channel)way;
}

static int other_worker(mb_context *ctx, int other) {
    require(ctx, other >= 0 && other < workers(ctx) && other != worker(ctx), "a message needs another worker's number");
    return other;
}

static void send_to(mb_context *ctx, int to, const word *data, size_t words) {
    count_message(ctx, &ctx->sent[BY_NUMBER], words);
    team_send_to(team_of(ctx), other_worker(ctx, to), data, words);
}

/* It may get as much from each of the others. */
static void recv_from(mb_context *ctx, int from, word *data, size_t words) {
    count_message(ctx, &(size_t){0}, words);
    team_recv_from(team_of(ctx), other_worker(ctx, from), data, words);
}

static void send_words(mb_context *ctx, mb_channel way, const word *data, size_t words) {
    count_message(ctx, &ctx->sent[on_ring(ctx, way)], words);
    require(ctx, way != MB_FROM_LEADER || !worker(ctx), "only worker 0 sends on MB_FROM_LEADER");
    team_send(team_of(ctx), (channel)way, data, words);
}

static void receive_words(mb_context *ctx, mb_channel way, word *data, size_t words) {
    count_message(ctx, &ctx->received[on_ring(ctx, way)], words);
    require(ctx, way != MB_FROM_LEADER || worker(ctx), "worker 0 does not receive on MB_FROM_LEADER");
    team_receive(team_of(ctx), (channel)way, data, words);
}

const mb_services own_services = {.allocate = allocate,
                                  .set_element_words = set_element_words,
                                  .remainder = reduce,
                                  .row_kernel = row_kernel,
                                  .worker = worker,
                                  .workers = workers,
                                  .reserve = reserve,
                                  .gather = gather,
                                  .send = send_words,
                                  .receive = receive_words,
                                  .send_to = send_to,
                                  .recv_from = recv_from,
                                  .barrier = barrier,
                                  .alltoall = alltoall};
