/* The functions of montbench_engine.h. The team trusts its callers. Here every rule is checked, since a broken one
 * would corrupt memory or hang. */
#include "engine/public/public.h"

_Static_assert((int)MB_TO_NEXT == TO_NEXT && (int)MB_TO_PREVIOUS == TO_PREVIOUS && (int)MB_FROM_LEADER == FROM_LEADER,
               "a channel is passed on as it is");

static void require(const mb_context *ctx, bool holds, const char *problem) {
    if (!holds) public_fail(ctx, problem);
}

static team *team_of(const mb_context *ctx) {
    require(ctx, ctx->stage != IN_GATHER, "mb_gather_finish must follow mb_gather_start, before any other talk");
    return ctx->base.how.team;
}

void *mb_allocate(mb_context *ctx, size_t bytes) {
    void *memory = bytes <= PTRDIFF_MAX ? pool_bytes(&ctx->memory, bytes) : NULL;
    if (!memory) public_agree_on_memory(ctx, false);
    return memory;
}

void mb_set_element_words(mb_context *ctx, size_t words) {
    require(ctx, ctx->is_preparing, "mb_set_element_words belongs in prepare");
    require(ctx, words && words <= PTRDIFF_MAX / sizeof(word), "mb_set_element_words got an impossible length");
    require(ctx, words >= ctx->base.n.length || ctx->theirs->to_element,
            "without to_element, an element needs at least s words");
    ctx->base.element_words = words;
}

uint64_t mb_parameter_value(mb_context *ctx, const char *name) {
    int place = engine_parameter(ctx->base.how.engine, name);
    require(ctx, place >= 0, "mb_parameter_value got a name that is not among .parameters");
    return recipe_parameter(&ctx->base.how, place);
}

word mb_add(word *r, const word *a, const word *b, size_t words) { return words_add(r, a, b, words); }
word mb_subtract(word *r, const word *a, const word *b, size_t words) { return words_sub(r, a, b, words); }
int mb_compare(const word *a, const word *b, size_t words) { return words_compare(a, b, words); }

void mb_remainder(mb_context *ctx, word *r, const word *x, size_t words) {
    number n = ctx->base.n;
    pool mark = ctx->memory;
    word *scratch = ctx->scratch;
    if (words > ROOM_IN_SCRATCH(n.length))
        scratch = mb_allocate(ctx, number_divide_scratch(words, n.length) * sizeof(word));
    number_divide(ctx->base.rows, NULL, r, number_of(x, words), n, scratch);
    pool_rewind(&ctx->memory, mark);
}

static const kernel *rows_for(mb_context *ctx) {
    require(ctx, ctx->is_preparing, "mb_row_kernel and mb_row2_kernel belong in prepare");
    ctx->base.report.kernel = isa_names[ctx->base.rows->set];
    return ctx->base.rows;
}

mb_row *mb_row_kernel(mb_context *ctx) { return rows_for(ctx)->addmul_1; }
mb_row2 *mb_row2_kernel(mb_context *ctx) { return rows_for(ctx)->addmul_2; }
int mb_worker(mb_context *ctx) { return ctx->base.how.team->rank; }
int mb_workers(mb_context *ctx) { return ctx->base.how.team->size; }
void mb_phase(mb_context *ctx, const char *name) { profile_phase(ctx->base.how.team->account, name); }

void mb_reserve(mb_context *ctx, size_t channel_words, size_t gather_words) {
    require(ctx, ctx->is_preparing && ctx->stage == BETWEEN_ROUNDS, "mb_reserve belongs in prepare, outside any round");
    require(ctx, max_size(channel_words, gather_words) <= 4 * MAX_BITS, "mb_reserve got an impossible length");
    public_agree_on_memory(ctx, true);
    ctx->reserved = (traffic){channel_words, channel_words, gather_words};
    if (!team_reserve(team_of(ctx), ctx->reserved)) public_agree_on_memory(ctx, false);
}

static void close_round(mb_context *ctx) {
    memset(ctx->sent, 0, sizeof ctx->sent);
    memset(ctx->received, 0, sizeof ctx->received);
    ctx->stage = BETWEEN_ROUNDS;
}

void mb_gather_start(mb_context *ctx, word *all, const word *mine, size_t words) {
    require(ctx, words && words <= ctx->reserved.gather, "mb_gather takes from 1 word up to what mb_reserve was given");
    team_gather_start(team_of(ctx), all, mine, words);
    ctx->stage = IN_GATHER;
}

void mb_gather_finish(mb_context *ctx) {
    require(ctx, ctx->stage == IN_GATHER, "mb_gather_finish needs mb_gather_start");
    team_gather_finish(ctx->base.how.team);
    close_round(ctx);
}

void mb_gather(mb_context *ctx, word *all, const word *mine, size_t words) {
    mb_gather_start(ctx, all, mine, words);
    mb_gather_finish(ctx);
}

void mb_barrier(mb_context *ctx) {
    team_barrier(team_of(ctx));
    close_round(ctx);
}

void mb_alltoall(mb_context *ctx, void *in, const void *out, size_t block_bytes) {
    require(ctx, ctx->stage == BETWEEN_ROUNDS, "mb_alltoall belongs between rounds");
    require(ctx, block_bytes <= MAX_BITS, "mb_alltoall got an impossible length");
    require(ctx, team_alltoall(team_of(ctx), in, out, block_bytes), "mb_alltoall ran out of memory");
}

static void count_message(mb_context *ctx, size_t *so_far, size_t words) {
    require(ctx, team_of(ctx)->size > 1, "a worker that is alone cannot send or receive");
    require(ctx, words, "a message needs at least 1 word");
    require(ctx, words <= ctx->reserved.channel - *so_far, "a round has more words than mb_reserve was given");
    *so_far += words;
    ctx->stage = IN_ROUND;
}

static channel on_ring(mb_context *ctx, mb_channel way) {
    require(ctx, (unsigned)way < BY_NUMBER, "a message needs a channel");
    return (channel)way;
}

static int other_worker(mb_context *ctx, int other) {
    bool is_other = other >= 0 && other < mb_workers(ctx) && other != mb_worker(ctx);
    require(ctx, is_other, "a message needs another worker's number");
    return other;
}

void mb_send_to(mb_context *ctx, int worker, const word *data, size_t words) {
    count_message(ctx, &ctx->sent[BY_NUMBER], words);
    team_send_to(team_of(ctx), other_worker(ctx, worker), data, words);
}

/* It may get as much from each of the others. */
void mb_recv_from(mb_context *ctx, int worker, word *data, size_t words) {
    count_message(ctx, &(size_t){0}, words);
    team_recv_from(team_of(ctx), other_worker(ctx, worker), data, words);
}

void mb_send(mb_context *ctx, mb_channel way, const word *data, size_t words) {
    count_message(ctx, &ctx->sent[on_ring(ctx, way)], words);
    require(ctx, way != MB_FROM_LEADER || !mb_worker(ctx), "only worker 0 sends on MB_FROM_LEADER");
    team_send(team_of(ctx), (channel)way, data, words);
}

void mb_receive(mb_context *ctx, mb_channel way, word *data, size_t words) {
    count_message(ctx, &ctx->received[on_ring(ctx, way)], words);
    require(ctx, way != MB_FROM_LEADER || mb_worker(ctx), "worker 0 does not receive on MB_FROM_LEADER");
    team_receive(team_of(ctx), (channel)way, data, words);
}
