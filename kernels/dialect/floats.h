// Floats in memory: one at a time, or as octets, runs of eight that move in 16-byte accesses.
#define MINUS_INFINITY bits_float(0xff800000u)
#define LOG2_E 1.44269504f
#define EACH(i, count) UNROLL for (int i = 0; i < (count); i++)
// How a loop that is not unrolled walks an array: a run-time index would move it out of registers.
#define SHIFT_DOWN(array, count, by)                                                                         \
    EACH(shifted, count) { array[shifted] = array[min(shifted + (by), (count) - 1)]; }

#ifndef HAS_PACK_BF16
FN u32 bf16_bits(float value) {
    u32 bits = float_bits(value);
    return (bits & 0x7fffffffu) > 0x7f800000u ? 0x7fc0u : (bits + 0x7fffu + ((bits >> 16) & 1u)) >> 16;
}
FN u32 pack_bf16(float low, float high) { return bf16_bits(low) | (bf16_bits(high) << 16); }
#endif

// A pair is two 16-bit floats in a word, the first in the low bits.
FN u32 pack_pair(float low, float high, int type) {
    return type == F16 ? pack_f16(low, high) : pack_bf16(low, high);
}
FN float pair_low(u32 pair, int type) { return type == F16 ? f16_value(pair) : bits_float(pair << 16); }
FN float pair_high(u32 pair, int type) {
    return type == F16 ? f16_high_value(pair) : bits_float(pair & 0xffff0000u);
}

// The low or the high halves of two pairs, as a pair.
FN u32 join_halves(u32 first, u32 second, int high) {
#ifdef HAS_PERMUTE_BYTES
    return permute_bytes(first, second, high == 0 ? 0x5410u : 0x7632u);
#else
    return high == 0 ? (first & 0xffffu) | (second << 16) : (first >> 16) | (second & 0xffff0000u);
#endif
}

#if !PTX
#define uniform_int(value) (value)
FN u32 funnel_shift(u32 low, u32 high, u32 shift) { return (low >> shift) | (high << 1 << (31u - shift)); }

// A product that is never fused with a sum.
FN float rounded_product(float a, float b) {
    EXACT float product = a * b;
    return product;
}
#endif

FN u32x4 bits_of4(float x, float y, float z, float w) {
    return make_u32x4(float_bits(x), float_bits(y), float_bits(z), float_bits(w));
}

#if !HAS_DOT4
// `sum` plus the products of the four signed bytes of each word.
FN int dot4(u32 a, u32 b, int sum) {
    EACH(i, 4) { sum += (to_int(a << (8 * i)) >> 24) * (to_int(b << (8 * i)) >> 24); }
    return sum;
}
#endif

FN bool is_aligned(ptr p) { return (address_bits(p) & 15u) == 0u; }

FN int load_int(ptr p, int i) { return to_int(load_u32(p, i)); }

FN u32 load_bits(ptr p, int i, int type) {
    if (type == F32) {
        return load_u32(p, i);
    }
    return load_u16(p, i);
}

FN float load_float(ptr p, int i, int type) {
    u32 bits = load_bits(p, i, type);
    return type == F32 ? bits_float(bits) : pair_low(bits, type);
}

FN void store_float(ptr p, int i, float value, int type) {
    if (type == F32) {
        store_u32(p, i, float_bits(value));
    } else {
        store_u16(p, i, pack_pair(value, value, type) & 0xffffu);
    }
}

STRUCT(Octet) {
    float at[8];
};

// An octet as it lies in memory; only f32 needs `high`. Holding one does not wait for its load.
STRUCT(Raw) {
    u32x4 low;
    u32x4 high;
};

FN Octet octet_of(float value) {
    Octet octet;
    EACH(i, 8) { octet.at[i] = value; }
    return octet;
}

FN Octet plus(Octet a, Octet b) {
    EACH(i, 8) { a.at[i] += b.at[i]; }
    return a;
}

FN Octet times(Octet a, Octet b) {
    EACH(i, 8) { a.at[i] *= b.at[i]; }
    return a;
}

FN float sum_of_squares(Octet values) {
    float sum = 0.0f;
    EACH(i, 8) { sum += values.at[i] * values.at[i]; }
    return sum;
}

FN Raw raw_of(u32x4 low, u32x4 high) {
    Raw raw;
    raw.low = low;
    raw.high = high;
    return raw;
}

FN Raw zero_raw() { return raw_of(make_u32x4(0u, 0u, 0u, 0u), make_u32x4(0u, 0u, 0u, 0u)); }

FN Octet unpack(Raw raw, int type) {
    Octet octet;
    EACH(i, 4) {
        if (type == F32) {
            octet.at[i] = bits_float(word_of(raw.low, i));
            octet.at[i + 4] = bits_float(word_of(raw.high, i));
        } else {
            octet.at[2 * i] = pair_low(word_of(raw.low, i), type);
            octet.at[2 * i + 1] = pair_high(word_of(raw.low, i), type);
        }
    }
    return octet;
}

FN Raw pack(Octet v, int type) {
    if (type == F32) {
        return raw_of(bits_of4(v.at[0], v.at[1], v.at[2], v.at[3]),
                      bits_of4(v.at[4], v.at[5], v.at[6], v.at[7]));
    }
    u32x4 pairs = make_u32x4(pack_pair(v.at[0], v.at[1], type), pack_pair(v.at[2], v.at[3], type),
                             pack_pair(v.at[4], v.at[5], type), pack_pair(v.at[6], v.at[7], type));
    return raw_of(pairs, pairs);
}

// An octet as four pairs of a 16-bit type.
FN u32x4 to_pairs(Raw raw, int type, int pair_type) {
    return type == pair_type ? raw.low : pack(unpack(raw, type), pair_type).low;
}

// Octet `index` of a row that starts on a 16-byte boundary, or zeros unless `inside`.
FN Raw load_aligned(ptr row, int index, bool inside, int type) {
    Raw raw = zero_raw();
    if (inside) {
        raw.low = load_u32x4(row, type == F32 ? 2 * index : index);
        if (type == F32) {
            raw.high = load_u32x4(row, 2 * index + 1);
        }
    }
    return raw;
}

// Elements 2 i and 2 i + 1, as the first two of an octet, of a row that is aligned for both at once.
FN Octet load_two(ptr row, int i, int type) {
    u32x2 words = type == F32 ? load_u32x2(row, i) : make_u32x2(load_u32(row, i), 0u);
    return unpack(raw_of(make_u32x4(words.x, words.y, 0u, 0u), zero_raw().high), type);
}

// An octet as it was loaded one element at a time.
STRUCT(Elements) {
    u32 bits[8];
};

FN Raw raw_of_elements(Elements e, int type) {
    if (type == F32) {
        return raw_of(make_u32x4(e.bits[0], e.bits[1], e.bits[2], e.bits[3]),
                      make_u32x4(e.bits[4], e.bits[5], e.bits[6], e.bits[7]));
    }
    u32x4 pairs = make_u32x4(e.bits[0] | (e.bits[1] << 16), e.bits[2] | (e.bits[3] << 16),
                             e.bits[4] | (e.bits[5] << 16), e.bits[6] | (e.bits[7] << 16));
    return raw_of(pairs, pairs);
}

// Octet `index` of any row of `width` elements, with zeros past its end.
FN Raw load_raw(ptr row, int index, int width, int type) {
    int count = width - 8 * index;
    if (count <= 0 || (count >= 8 && is_aligned(row))) {
        return load_aligned(row, index, count > 0, type);
    }
    Elements elements;
    EACH(i, 8) {
        elements.bits[i] =
            load_bits(row, 8 * index + min(i, count - 1), type) & (i < count ? 0xffffffffu : 0u);
    }
    return raw_of_elements(elements, type);
}

FN Octet load_octet(ptr row, int index, int width, int type) {
    return unpack(load_raw(row, index, width, type), type);
}

// Writes nothing past the row's end.
FN void store_octet(ptr row, int index, int width, Octet octet, int type) {
    int count = width - 8 * index;
    if (count >= 8 && is_aligned(row)) {
        Raw raw = pack(octet, type);
        store_u32x4(row, type == F32 ? 2 * index : index, raw.low);
        if (type == F32) {
            store_u32x4(row, 2 * index + 1, raw.high);
        }
    } else {
        EACH(i, 8) {
            if (i < count) {
                store_float(row, 8 * index + i, octet.at[i], type);
            }
        }
    }
}

// The start of a row of a tensor with two or three outer axes, given the array of their strides.
#define AT2(p, strides, i, j, type)                                                                          \
    advance(advance(p, i, strides[0], SIZE_OF(type)), j, strides[1], SIZE_OF(type))
#define AT3(p, strides, i, j, k, type) advance(AT2(p, strides, i, j, type), k, strides[2], SIZE_OF(type))
