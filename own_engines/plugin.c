/* Compiled together with an own engine. The binary's side is in common/cli/own/. */
#include "plugin.h"

__attribute__((visibility("default")))
const mb_plugin montbench_plugin = {PLUGIN_LAYOUT, MB_WORD_BITS, MB_ENGINE_NAME, &montbench_engine};

static const mb_services *of(mb_context *ctx) { return *(const mb_services **)ctx; }

void *mb_allocate(mb_context *ctx, size_t bytes) { return of(ctx)->allocate(ctx, bytes); }
void mb_set_element_words(mb_context *ctx, size_t words) { of(ctx)->set_element_words(ctx, words); }
void mb_remainder(mb_context *ctx, mb_word *r, const mb_word *x, size_t words) { of(ctx)->remainder(ctx, r, x, words); }
mb_row *mb_row_kernel(mb_context *ctx) { return of(ctx)->row_kernel(ctx); }
int mb_worker(mb_context *ctx) { return of(ctx)->worker(ctx); }
int mb_workers(mb_context *ctx) { return of(ctx)->workers(ctx); }

void mb_reserve(mb_context *ctx, size_t channel_words, size_t gather_words) {
    of(ctx)->reserve(ctx, channel_words, gather_words);
}

void mb_gather(mb_context *ctx, mb_word *all, const mb_word *mine, size_t words) {
    of(ctx)->gather(ctx, all, mine, words);
}

void mb_send(mb_context *ctx, mb_channel way, const mb_word *data, size_t words) {
    of(ctx)->send(ctx, way, data, words);
}

void mb_receive(mb_context *ctx, mb_channel way, mb_word *data, size_t words) {
    of(ctx)->receive(ctx, way, data, words);
}

void mb_send_to(mb_context *ctx, int worker, const mb_word *data, size_t words) {
    of(ctx)->send_to(ctx, worker, data, words);
}

void mb_recv_from(mb_context *ctx, int worker, mb_word *data, size_t words) {
    of(ctx)->recv_from(ctx, worker, data, words);
}

void mb_barrier(mb_context *ctx) { of(ctx)->barrier(ctx); }

void mb_alltoall(mb_context *ctx, void *in, const void *out, size_t block_bytes) {
    of(ctx)->alltoall(ctx, in, out, block_bytes);
}
