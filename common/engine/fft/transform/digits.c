/* Between words and the transform's signed digits. */
#include "engine/fft/transform/fft.h"

/* Both directions move 32 bits at a time, which suits either size of word. */
enum { PIECE_BITS = 32, PIECES_PER_WORD = WORD_BITS / PIECE_BITS };

static uint64_t piece_of(number x, size_t piece) {
    word whole = piece / PIECES_PER_WORD < x.length ? x.words[piece / PIECES_PER_WORD] : 0;
    return (uint32_t)(whole >> piece % PIECES_PER_WORD * PIECE_BITS);
}

void digits_from_number(unsigned bits, double *r, span columns, number x) {
    assert(bits && bits < PIECE_BITS);
    size_t start = columns.first * bits;
    size_t piece = start / PIECE_BITS;
    uint64_t pending = piece_of(x, piece++) >> start % PIECE_BITS;
    unsigned have = PIECE_BITS - (unsigned)(start % PIECE_BITS);
    int32_t carry = start && number_bit(x, start - 1);
    for (size_t i = 0; i < columns.count; i++, have -= bits, pending >>= bits) {
        if (have < bits) {
            pending |= piece_of(x, piece++) << have;
            have += PIECE_BITS;
        }
        int32_t field = (int32_t)(pending & (((uint32_t)1 << bits) - 1));
        int32_t borrowed = field >> (bits - 1);
        r[i] = field - (borrowed << bits) + carry;
        carry = borrowed;
    }
}

bool digits_to_words(unsigned bits, word *r, size_t length, const double *digits, size_t count) {
    words_zero(r, length);
    uint64_t pending = 0;
    unsigned have = 0;
    int64_t carry = 0;
    for (size_t i = 0, piece = 0; i < count || piece < length * PIECES_PER_WORD; i++, carry >>= bits) {
        carry += i < count ? (int64_t)digits[i] : 0;
        pending |= ((uint64_t)carry & (((uint32_t)1 << bits) - 1)) << have;
        have += bits;
        if (have < PIECE_BITS) continue;
        if (piece < length * PIECES_PER_WORD)
            r[piece / PIECES_PER_WORD] |= (word)(uint32_t)pending << piece % PIECES_PER_WORD * PIECE_BITS;
        piece++;
        pending >>= PIECE_BITS;
        have -= PIECE_BITS;
    }
    return carry < 0;
}

void digits_settle(unsigned bits, double *digits, size_t count) {
    int32_t carry = 0;
    for (size_t i = 0; i < count; i++) {
        int32_t digit = (int32_t)digits[i];
        int32_t above = (digit + (1 << (bits - 1))) >> bits;
        digits[i] = digit - above * (1 << bits) + carry;
        carry = above;
    }
    assert(!carry);
}
