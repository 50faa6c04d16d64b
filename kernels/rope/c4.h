// A thread's share of a head in c4nhw4, where the heads of a token are the channels of one pixel. `start` is
// the head's first channel, and `stride` the elements from one block of four channels to the next.
// Include this after rope/head.h and common/image.h.

// Whether every octet of a share is made of whole blocks.
#define SHARES_WHOLE_BLOCKS (DIM % 4 == 0 && DIM_V % 4 == 0 && PAIRED % (8 - 4 * ADJACENT) == 0)

FN RawShare load_c4_share(ptr pixel, int stride, int start, Share share, int type) {
    RawShare raw;
    EACH(side, 2) {
        int first = start + share.first[side];
#if SHARES_WHOLE_BLOCKS
        raw.side[side] = load_channels(channel_at(pixel, first, stride, BLOCKS, type), 0,
                                       max(share.count[side], 0), stride, BLOCKS, type);
#else
        Elements elements;
        EACH(i, 8) {
            elements.bits[i] = i < share.count[side]
                                   ? load_bits(channel_at(pixel, first + i, stride, BLOCKS, type), 0, type)
                                   : 0u;
        }
        raw.side[side] = raw_of_elements(elements, type);
#endif
    }
    return raw;
}

// The head that ends the pixel's `channels` also zeroes the spare lanes.
FN void store_c4_share(ptr pixel, int stride, int start, int channels, Share share, Channels x, int type) {
    EACH(side, 2) {
        int first = start + share.first[side];
#if SHARES_WHOLE_BLOCKS
        store_channels(channel_at(pixel, first, stride, BLOCKS, type), 0, share.count[side], stride,
                       x.side[side], BLOCKS, type);
#else
        EACH(i, 8) {
            if (i < share.count[side]) {
                store_channel(pixel, first + i, channels, stride, x.side[side].at[i], BLOCKS, type);
            }
        }
#endif
    }
#if DIM % 4 != 0
    if (HEAD_MEMBER == 0 && start + share.width == channels) {
        EACH(i, 3) { store_channel(pixel, channels + i, channels, stride, 0.0f, BLOCKS, type); }
    }
#endif
}
