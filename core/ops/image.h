// The axes of a tensor in an image layout.
#pragma once

#include "ops/operands.h"
#include "trefoil/reorder.h"

namespace trefoil::detail {

/// Which axis is which. `block` is the axis of C4, or -1.
struct Axes {
    static Axes of(const char *name, Layout layout) {
        constexpr std::array<Axes, 4> table{
            {{0, 2, 3, -1, 1}, {0, 1, 2, -1, 3}, {0, 2, 3, 1, 4}, {1, 2, 3, 0, 4}}};
        return table[enum_value(name, layout, Layout::c4nhw4)];
    }

    [[nodiscard]] bool blocked() const { return block >= 0; }

    [[nodiscard]] Dims shape(int64_t images, int64_t channels, int64_t height, int64_t width) const {
        Dims dims = any_shape(blocked() ? 5 : 4);
        dims[n] = images;
        dims[h] = height;
        dims[w] = width;
        dims[channel] = blocked() ? 4 : channels;
        if (blocked()) {
            dims[block] = ceil_div(channels, 4);
        }
        return dims;
    }

    [[nodiscard]] int64_t pixels(const Dims &dims) const {
        return saturating_product(dims[n], saturating_product(dims[h], dims[w]));
    }

    int n, h, w, block, channel;
};

} // namespace trefoil::detail
