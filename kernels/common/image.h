#include "common/layouts.h"

// The channels of one pixel, in a layout that keeps them apart: PLANES has `stride` elements from one channel
// to the next, and BLOCKS as many from one block of four channels to the next.
FN ptr channel_at(ptr pixel, int channel, int stride, int form, int type) {
    int lanes = form == BLOCKS ? 4 : 1;
    return skip(advance(pixel, channel / lanes, stride, SIZE_OF(type)), channel % lanes * SIZE_OF(type));
}

// Whether octet `index` is two whole blocks that can each move in one access.
FN bool has_whole_blocks(ptr pixel, int index, int channels, int stride, int form, int type) {
    return form == BLOCKS && 8 * index + 8 <= channels && stride % 4 == 0 &&
           (address_bits(pixel) & to_u32(4 * SIZE_OF(type) - 1)) == 0u;
}

// load_raw for channels. It reads no spare lane.
FN Raw load_channels(ptr pixel, int index, int channels, int stride, int form, int type) {
    if (has_whole_blocks(pixel, index, channels, stride, form, type)) {
        ptr first = advance(pixel, 2 * index, stride, SIZE_OF(type));
        ptr second = advance(first, 1, stride, SIZE_OF(type));
        if (type == F32) {
            return raw_of(load_u32x4(first, 0), load_u32x4(second, 0));
        }
        u32x2 low = load_u32x2(first, 0);
        u32x2 high = load_u32x2(second, 0);
        return raw_of(make_u32x4(low.x, low.y, high.x, high.y), make_u32x4(0u, 0u, 0u, 0u));
    }
    if (channels == 0) {
        return zero_raw();
    }
    Elements elements;
    EACH(i, 8) {
        ptr channel = channel_at(pixel, min(8 * index + i, channels - 1), stride, form, type);
        elements.bits[i] = load_bits(channel, 0, type) & (8 * index + i < channels ? 0xffffffffu : 0u);
    }
    return raw_of_elements(elements, type);
}

// A channel past the last is written only if it is a spare lane, and then as 0.
FN void store_channel(ptr pixel, int channel, int channels, int stride, float value, int form, int type) {
    if ((form == BLOCKS ? channel & ~3 : channel) < channels) {
        store_float(channel_at(pixel, channel, stride, form, type), 0, channel < channels ? value : 0.0f,
                    type);
    }
}

FN void store_channels(ptr pixel, int index, int channels, int stride, Octet values, int form, int type) {
    if (has_whole_blocks(pixel, index, channels, stride, form, type)) {
        Raw raw = pack(values, type);
        EACH(i, 2) {
            ptr block = advance(pixel, 2 * index + i, stride, SIZE_OF(type));
            if (type == F32) {
                store_u32x4(block, 0, i == 0 ? raw.low : raw.high);
            } else {
                store_u32x2(block, 0, make_u32x2(word_of(raw.low, 2 * i), word_of(raw.low, 2 * i + 1)));
            }
        }
    } else {
        EACH(i, 8) { store_channel(pixel, 8 * index + i, channels, stride, values.at[i], form, type); }
    }
}

// Up to eight of `count` channels from `first` on, in BLOCKS. With `whole` they are known to be whole blocks.
FN Raw load_span(ptr pixel, int first, int count, int stride, bool whole, int type) {
    if (whole) {
        return load_channels(channel_at(pixel, first, stride, BLOCKS, type), 0, max(count, 0), stride, BLOCKS,
                             type);
    }
    Elements elements;
    EACH(i, 8) {
        elements.bits[i] =
            i < count ? load_bits(channel_at(pixel, first + i, stride, BLOCKS, type), 0, type) : 0u;
    }
    return raw_of_elements(elements, type);
}

// A span that ends the pixel's `channels` also zeroes the spare lanes.
FN void store_span(ptr pixel, int first, int count, int channels, int stride, bool whole, Octet values,
                   int type) {
    if (whole) {
        store_channels(channel_at(pixel, first, stride, BLOCKS, type), 0, count, stride, values, BLOCKS,
                       type);
        return;
    }
    bool ends = count > 0 && count <= 8 && first + count == channels;
    EACH(i, 8 + 3) {
        if (i < min(count, 8) || ends) {
            store_channel(pixel, first + i, channels, stride, values.at[min(i, 7)], BLOCKS, type);
        }
    }
}
