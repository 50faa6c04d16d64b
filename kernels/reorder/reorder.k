// A workgroup moves a tile of TILE_CHANNELS by TILE_PIXELS through shared memory. It reads in the order of
// x's memory and writes in the result's: X_RUN and RESULT_RUN channels follow each other before the next
// pixel.
#define ITEMS (TILE_CHANNELS * TILE_PIXELS / THREADS)
// At this pitch at most two of 32 neighbouring items share a bank, in any order.
#define PITCH (TILE_PIXELS + 9)
#define SHARED(ARRAY) ARRAY(float, tile, TILE_CHANNELS * PITCH)
DECLARE(SHARED)

// All sizes are powers of two, so the place of a thread's item is its first one's plus a constant.
#define PIXEL_OF(item, run) ((item) / (run) % TILE_PIXELS)
#define CHANNEL_OF(item, run) ((item) % (run) + (item) / ((run) * TILE_PIXELS) * (run))
#define PLACE_OF(item, run) (CHANNEL_OF(item, run) * PITCH + PIXEL_OF(item, run))

// One operand, as a thread walks it.
STRUCT(Walk) {
    ptr at;
    ptr first_pixel; // Of the same channel.
    int pixel_stride;
    int channel_stride; // Of four channels, if it is blocked.
    int pixels;         // From the thread's first to the operand's end.
    int channels;
};

FN Walk walk_from(CTX, ptr line, int pixel, int channel, int pixel_stride, int block_stride,
                  int channel_stride, bool blocked, int run, int type) {
    pixel += PIXEL_OF(THREAD, run);
    channel += CHANNEL_OF(THREAD, run);
    Walk walk;
    walk.at = advance(advance(line, pixel, pixel_stride, SIZE_OF(type)), blocked ? channel % 4 : channel,
                      channel_stride, SIZE_OF(type));
    if (blocked) {
        walk.at = advance(walk.at, channel / 4, block_stride, SIZE_OF(type));
    }
    walk.first_pixel = walk.at;
    walk.pixel_stride = pixel_stride;
    walk.channel_stride = blocked ? block_stride : channel_stride;
    walk.pixels = args.sizes[0] - pixel;
    walk.channels = CHANNELS - channel;
    return walk;
}
#define WALK(tensor, strides, blocked, run, type)                                                            \
    walk_from(PASS, AT3(tensor, strides, 0, middle, outer, type), pixel, channel, strides[0], strides[3],    \
              strides[4], blocked == 1, run, type)

// To item i from the one before. Steps of two lengths cost far less than an address for each item.
FN Walk stepped(Walk walk, int i, bool blocked, int run, int type) {
    if (PIXEL_OF(i * THREADS, run) > 0) {
        walk.at = advance(walk.at, THREADS / run, walk.pixel_stride, SIZE_OF(type));
    } else if (i > 0) {
        int channels = MAX_OF(run, THREADS / TILE_PIXELS);
        walk.at =
            advance(walk.first_pixel, blocked ? channels / 4 : channels, walk.channel_stride, SIZE_OF(type));
        walk.first_pixel = walk.at;
    }
    return walk;
}

FN bool has_item(Walk walk, int i, int run, bool whole) {
    return (whole || PIXEL_OF(i * THREADS, run) < walk.pixels) &&
           (CHANNELS % TILE_CHANNELS == 0 || CHANNEL_OF(i * THREADS, run) < walk.channels);
}

// A tile that is `whole` lacks no pixels.
FN void read_tile(CTX, Walk x, bool whole) {
    u32 bits[ITEMS];
    EACH(i, ITEMS) {
        x = stepped(x, i, X_BLOCKED == 1, X_RUN, X_TYPE);
        bits[i] = 0u;
        if (has_item(x, i, X_RUN, whole)) {
            bits[i] = load_bits(x.at, 0, X_TYPE);
        }
    }
    EACH(i, ITEMS) {
        SMEM(tile)
        [PLACE_OF(THREAD, X_RUN) + PLACE_OF(i * THREADS, X_RUN)] =
            X_TYPE == F32 ? bits_float(bits[i]) : pair_low(bits[i], X_TYPE);
    }
}

FN void write_tile(CTX, Walk result, bool whole) {
    result.channels += RESULT_BLOCKED * (-CHANNELS & 3);
    EACH(i, ITEMS) {
        result = stepped(result, i, RESULT_BLOCKED == 1, RESULT_RUN, RESULT_TYPE);
        float value = SMEM(tile)[PLACE_OF(THREAD, RESULT_RUN) + PLACE_OF(i * THREADS, RESULT_RUN)];
        if (has_item(result, i, RESULT_RUN, whole)) {
            store_float(result.at, 0, value, RESULT_TYPE);
        }
    }
}

KERNEL {
    u32 rest = to_u32(GROUP);
    int channel = to_int(rest % to_u32(CEIL_DIV(CHANNELS, TILE_CHANNELS))) * TILE_CHANNELS;
    rest /= to_u32(CEIL_DIV(CHANNELS, TILE_CHANNELS));
    u32 line_tiles = to_u32(CEIL_DIV(args.sizes[0], TILE_PIXELS));
    int pixel = to_int(rest % line_tiles) * TILE_PIXELS;
    int middle = to_int(rest / line_tiles);
    int outer = 0;
    if (middle >= args.sizes[1]) {
        outer = middle / args.sizes[1];
        middle %= args.sizes[1];
    }
    bool whole = pixel + TILE_PIXELS <= args.sizes[0];

    Walk x = WALK(args.x, args.x_strides, X_BLOCKED, X_RUN, X_TYPE);
    if (whole) {
        read_tile(PASS, x, true);
    } else {
        read_tile(PASS, x, false);
    }
    sync();
    Walk result = WALK(args.result, args.result_strides, RESULT_BLOCKED, RESULT_RUN, RESULT_TYPE);
    if (whole) {
        write_tile(PASS, result, true);
    } else {
        write_tile(PASS, result, false);
    }
}
