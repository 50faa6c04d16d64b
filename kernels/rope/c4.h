// A thread's share of a head in c4nhw4, where the heads of a token are the channels of one pixel. `start` is
// the head's first channel, and `stride` the elements from one block of four channels to the next.
// Include this after rope/head.h and common/image.h.

// Whether every octet of a share is made of whole blocks.
#define SHARES_WHOLE_BLOCKS (DIM % 4 == 0 && DIM_V % 4 == 0 && PAIRED % (8 - 4 * ADJACENT) == 0)

FN RawShare load_c4_share(ptr pixel, int stride, int start, Share share, int type) {
    RawShare raw;
    EACH(side, 2) {
        raw.side[side] =
            load_span(pixel, start + share.first[side], share.count[side], stride, SHARES_WHOLE_BLOCKS, type);
    }
    return raw;
}

FN void store_c4_share(ptr pixel, int stride, int start, int channels, Share share, Channels x, int type) {
    EACH(side, 2) {
        store_span(pixel, start + share.first[side], share.count[side], channels, stride, SHARES_WHOLE_BLOCKS,
                   x.side[side], type);
    }
}
