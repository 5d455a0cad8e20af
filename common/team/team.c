/* What wraps every link: the team of one, the profile, delay and test jitter. */
#include "team/team.h"

#include <assert.h>

#include "base/pool.h"
#include "number/words.h"
#include "team/delay.h"
#include "team/jitter.h"

static activity enter_link(team *self) {
    if (self->jitter) jitter_pause(&self->jitter);
    return profile_switch(self->account, COMMUNICATING);
}

void team_send(team *self, channel way, const word *data, size_t length) {
    assert(self->size > 1 && length && (way != FROM_LEADER || team_leads(self)));
    activity before = enter_link(self);
    (self->delay ? delay_send : self->link->send)(self, way, data, length);
    profile_switch(self->account, before);
}

void team_receive(team *self, channel way, word *data, size_t length) {
    assert(self->size > 1 && length && (way != FROM_LEADER || !team_leads(self)));
    activity before = enter_link(self);
    (self->delay ? delay_receive : self->link->receive)(self, way, data, length);
    profile_switch(self->account, before);
}

void team_progress(team *self) {
    if (self->size == 1 || !self->link->progress) return;
    activity before = enter_link(self);
    self->link->progress(self);
    profile_switch(self->account, before);
}

team *team_duplicate(team *self, pool *memory) {
    team *copy = self->size == 1 ? pool_bytes(memory, sizeof *copy) : self->link->duplicate(self, memory);
    if (!team_agree(self, copy != NULL) || !copy) return NULL;
    *copy = *self;
    copy->channel_words = copy->gather_words = 0;
    return copy;
}

void team_release(team *copy) {
    if (copy && copy->size > 1) copy->link->release(copy);
}

bool team_reserve(team *self, size_t channel_words, size_t gather_words) {
    if (self->delay) { /* at worst, every word is a message */
        channel_words *= 1 + STAMP_WORDS;
        gather_words += STAMP_WORDS;
    }
    if (self->size == 1 || (channel_words <= self->channel_words && gather_words <= self->gather_words)) return true;
    channel_words = max_size(channel_words, self->channel_words);
    gather_words = max_size(gather_words, self->gather_words);
    team_barrier(self); /* nobody still reads the buffers that are about to go */
    bool reserved = self->link->reserve(self, channel_words, gather_words);
    reserved = team_agree(self, reserved && (!self->delay || delay_reserve(self, channel_words, gather_words)));
    self->channel_words = reserved ? channel_words : 0;
    self->gather_words = reserved ? gather_words : 0;
    return reserved;
}

void team_gather(team *self, word *all, const word *mine, size_t length) {
    if (self->size == 1) {
        words_copy(all, mine, length);
        return;
    }
    assert(length && length <= self->gather_words);
    activity before = enter_link(self);
    (self->delay ? delay_gather : self->link->gather)(self, all, mine, length);
    profile_switch(self->account, before);
}

static void exchange(team *self, loan *parts, bool is_return) {
    if (self->size == 1) return;
    activity before = enter_link(self);
    self->link->exchange(self, parts, is_return);
    if (self->delay) delay_exchange(self);
    profile_switch(self->account, before);
}

void team_borrow(team *self, loan *parts) {
    parts->found[self->rank] = parts->lent.base + parts->lent.starts[self->rank];
    exchange(self, parts, false);
}

void team_return(team *self, loan *parts) { exchange(self, parts, true); }

void team_broadcast(team *self, void *data, size_t bytes) {
    if (self->size == 1 || !bytes) return;
    activity before = enter_link(self);
    self->link->broadcast(self, data, bytes);
    if (self->delay && !team_leads(self)) delay_collective(self);
    profile_switch(self->account, before);
}

bool team_agree(team *self, bool vote) {
    if (self->size == 1) return vote;
    activity before = enter_link(self);
    vote = self->link->agree(self, vote);
    if (self->delay) delay_collective(self);
    profile_switch(self->account, before);
    return vote;
}

uint64_t team_greatest(team *self, uint64_t mine) { return self->size == 1 ? mine : self->link->greatest(self, mine); }

bool team_gather_bytes(team *self, void *all, const void *mine, size_t bytes) {
    size_t length = ceil_div(bytes, sizeof(word));
    pool memory = {0};
    word *own = pool_words(&memory, length);
    word *gathered = pool_words(&memory, length * (size_t)self->size);
    bool ready = team_agree(self, !memory.failed) && team_reserve(self, 0, length);
    if (ready) {
        memcpy(own, mine, bytes);
        team_gather(self, gathered, own, length);
        for (size_t t = 0; t < (size_t)self->size; t++) memcpy((char *)all + t * bytes, gathered + t * length, bytes);
    }
    pool_free(&memory);
    return ready;
}
