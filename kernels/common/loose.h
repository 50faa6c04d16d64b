// Octets of 16-bit values at any even address. A loose one is the three aligned pairs of words around it,
// then the values in it, and the bits before it. So loading one waits for nothing, and never branches. It may
// read up to six bytes on either side, which lie in the same aligned eight as a value does.
FN Raw load_loose(ptr row, int index, int width) {
    int count = min(width - 8 * index, 8);
    int early = to_int(address_bits(row)) & 6;
    ptr words = aligned_down(row, 8);
    u32x2 pairs[3];
    EACH(i, 3) {
        pairs[i] = make_u32x2(0u, 0u);
        if (count > 0 && early + 2 * count > 8 * i) {
            pairs[i] = load_u32x2(words, 2 * index + i);
        }
    }
    return raw_of(make_u32x4(pairs[0].x, pairs[0].y, pairs[1].x, pairs[1].y),
                  make_u32x4(pairs[2].x, pairs[2].y, to_u32(count), to_u32(8 * early)));
}

// As load_raw gives it.
FN Raw tightened(Raw loose) {
    u32 words[5];
    EACH(i, 5) {
        u32 here = i < 4 ? word_of(loose.low, i) : loose.high.x;
        u32 next = i < 3 ? word_of(loose.low, i + 1) : word_of(loose.high, i - 3);
        words[i] = (loose.high.w & 32u) == 0u ? here : next;
    }
    EACH(i, 4) { words[i] = funnel_shift(words[i], words[i + 1], loose.high.w & 16u); }
    int count = to_int(loose.high.z);
    if (count < 8) {
        EACH(i, 4) { words[i] &= count > 2 * i + 1 ? 0xffffffffu : count > 2 * i ? 0xffffu : 0u; }
    }
    u32x4 pairs = make_u32x4(words[0], words[1], words[2], words[3]);
    return raw_of(pairs, pairs);
}
