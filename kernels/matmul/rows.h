// Where the rows of x and of the result lie: at a stride, or as the pixels of images. The residual lies as
// the result does. X_LAYOUT and RESULT_LAYOUT are each one of these:
#include "common/layouts.h"

// args.images holds the pixel of row 0, the height and the width. Then come the strides of n, h, w and the
// channels, for x, for the result and for the residual.
#define X_STRIDES 3
#define RESULT_STRIDES 7
#define RESIDUAL_STRIDES 11
#define CHANNEL_STRIDE(strides) args.images[(strides) + 3]

#if IMAGES
#include "common/image.h"

FN ptr pixel_at(CTX, ptr images, int row, int strides, int type) {
    u32 pixel = to_u32(args.images[0] + row);
    u32 line = pixel / to_u32(args.images[2]);
    u32 image = line / to_u32(args.images[1]);
    images = advance(images, to_int(image), args.images[strides], SIZE_OF(type));
    images = advance(images, to_int(line - image * to_u32(args.images[1])), args.images[strides + 1],
                     SIZE_OF(type));
    return advance(images, to_int(pixel - line * to_u32(args.images[2])), args.images[strides + 2],
                   SIZE_OF(type));
}
#endif

#if X_LAYOUT == STRIDED
#define x_row(x, row) advance(x, row, args.x_stride, SIZE_OF(X_TYPE))
#else
#define x_row(x, row) pixel_at(PASS, x, row, X_STRIDES, X_TYPE)
#endif
#if X_LAYOUT < PLANES
#define load_x(row, index, width) load_raw(row, index, width, X_TYPE)
#define load_x_value(row, column) load_float(row, column, X_TYPE)
#else
#define load_x(row, index, width)                                                                            \
    load_channels(row, index, width, CHANNEL_STRIDE(X_STRIDES), X_LAYOUT, X_TYPE)
#define load_x_value(row, column)                                                                            \
    load_float(channel_at(row, column, CHANNEL_STRIDE(X_STRIDES), X_LAYOUT, X_TYPE), 0, X_TYPE)
#endif

#if RESULT_LAYOUT == STRIDED
#define result_row(result, row) advance(result, row, args.result_stride, SIZE_OF(RESULT_TYPE))
#define residual_row(row) advance(args.residual, row, args.residual_stride, SIZE_OF(RESIDUAL_TYPE))
#else
#define result_row(result, row) pixel_at(PASS, result, row, RESULT_STRIDES, RESULT_TYPE)
#define residual_row(row) pixel_at(PASS, args.residual, row, RESIDUAL_STRIDES, RESIDUAL_TYPE)
#endif
#if RESULT_LAYOUT < PLANES
#define load_residual_octet(row, index, width) load_raw(row, index, width, RESIDUAL_TYPE)
#define load_residual_value(row, column) load_float(row, column, RESIDUAL_TYPE)
#define store_result_octet(row, index, values) store_octet(row, index, args.n, values, RESULT_TYPE)
#define store_result_value(row, column, value)                                                               \
    if ((column) < args.n) {                                                                                 \
        store_float(row, column, value, RESULT_TYPE);                                                        \
    }
#else
#define load_residual_octet(row, index, width)                                                               \
    load_channels(row, index, width, CHANNEL_STRIDE(RESIDUAL_STRIDES), RESULT_LAYOUT, RESIDUAL_TYPE)
#define load_residual_value(row, column)                                                                     \
    load_float(channel_at(row, column, CHANNEL_STRIDE(RESIDUAL_STRIDES), RESULT_LAYOUT, RESIDUAL_TYPE), 0,   \
               RESIDUAL_TYPE)
#define store_result_octet(row, index, values)                                                               \
    store_channels(row, index, args.n, CHANNEL_STRIDE(RESULT_STRIDES), values, RESULT_LAYOUT, RESULT_TYPE)
#define store_result_value(row, column, value)                                                               \
    store_channel(row, column, args.n, CHANNEL_STRIDE(RESULT_STRIDES), value, RESULT_LAYOUT, RESULT_TYPE)
#endif
