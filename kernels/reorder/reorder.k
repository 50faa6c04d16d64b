// A thread moves one block of four channels of one pixel. Neighbouring threads write neighbouring memory:
// along the channels with CHANNELS_LAST, else along the image's rows.
DECLARE(NO_SHARED)

#define BLOCKS CEIL_DIV(CHANNELS, 4)

FN ptr channel_at(ptr pixel, int block, int lane, int block_stride, int channel_stride, bool blocked,
                  int type) {
    return advance(advance(pixel, block, block_stride, SIZE_OF(type)), blocked ? lane : 4 * block + lane,
                   channel_stride, SIZE_OF(type));
}

KERNEL {
    int rest = GROUP * THREADS + THREAD;
#if CHANNELS_LAST
    int block = rest % BLOCKS;
    rest /= BLOCKS;
#endif
    int w = rest % args.width;
    int h = rest / args.width % args.height;
    int n = rest / args.width / args.height;
#if !CHANNELS_LAST
    int block = n % BLOCKS;
    n /= BLOCKS;
#endif
    if (n >= args.images) {
        return;
    }
    ptr source = AT3(args.x, args.x_strides, n, h, w, X_TYPE);
    ptr target = AT3(args.result, args.result_strides, n, h, w, RESULT_TYPE);
    float values[4];
    EACH(lane, 4) {
        values[lane] = 0.0f;
        if (4 * block + lane < CHANNELS) {
            values[lane] = load_float(
                channel_at(source, block, lane, args.x_strides[3], args.x_strides[4], X_BLOCKED == 1, X_TYPE),
                0, X_TYPE);
        }
    }
    EACH(lane, 4) {
        if (RESULT_BLOCKED == 1 || 4 * block + lane < CHANNELS) {
            store_float(channel_at(target, block, lane, args.result_strides[3], args.result_strides[4],
                                   RESULT_BLOCKED == 1, RESULT_TYPE),
                        0, values[lane], RESULT_TYPE);
        }
    }
}
