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
    require(ctx, team_reserve(team_of(ctx), channel_words, gather_words), "mb_reserve ran out of memory");
}

static void gather(mb_context *ctx, word *all, const word *mine, size_t words) {
    require(ctx, words && words <= ctx->gather_words, "mb_gather takes from 1 word up to what mb_reserve was given");
    team_gather(team_of(ctx), all, mine, words);
    memset(ctx->sent, 0, sizeof ctx->sent);
    memset(ctx->received, 0, sizeof ctx->received);
    ctx->has_open_round = false;
}

static void count_message(mb_context *ctx, size_t *so_far, mb_channel way, size_t words) {
    require(ctx, workers(ctx) > 1, "a worker that is alone cannot send or receive");
    require(ctx, (unsigned)way < CHANNEL_COUNT && words, "a message needs a channel and at least 1 word");
    require(ctx, words <= ctx->channel_words - so_far[way], "a round has more words than mb_reserve was given");
    so_far[way] += words;
    ctx->has_open_round = true;
}

static void send_words(mb_context *ctx, mb_channel way, const word *data, size_t words) {
    count_message(ctx, ctx->sent, way, words);
    require(ctx, way != MB_FROM_LEADER || !worker(ctx), "only worker 0 sends on MB_FROM_LEADER");
    team_send(team_of(ctx), (channel)way, data, words);
}

static void receive_words(mb_context *ctx, mb_channel way, word *data, size_t words) {
    count_message(ctx, ctx->received, way, words);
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
                                  .receive = receive_words};
