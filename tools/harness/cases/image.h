// Where each value of a batch of images lies in a dense tensor of some layout.
#pragma once

#include "harness/cases/builder.h"
#include "trefoil/reorder.h"

namespace trefoil::tools {

inline Layout read_layout(Keys &keys, const std::string &key, Layout fallback) {
    return static_cast<Layout>(
        keys.choice(key, {"nchw", "nhwc", "nc4hw4", "c4nhw4"}, static_cast<int>(fallback)));
}

/// Gives one head of one token.
using HeadReference = std::function<void(int64_t token, int64_t head, ReferenceRow)>;

/// Pixels count along n, h and w. Without a layout they are the rows of a matrix.
struct Images {
    struct Place {
        int64_t pixel;
        int64_t channel; ///< From `c` on, a spare lane.
    };

    [[nodiscard]] int64_t blocks() const { return divide_up(c, 4); }

    [[nodiscard]] Shape shape() const {
        const std::array<Shape, 4> shapes{
            {{n, c, h, w}, {n, h, w, c}, {n, blocks(), h, w, 4}, {blocks(), n, h, w, 4}}};
        return layout ? shapes.at(static_cast<std::size_t>(*layout)) : Shape{n * h * w, c};
    }

    [[nodiscard]] int64_t index(Place at) const {
        const int64_t area = h * w;
        switch (layout.value_or(Layout::nhwc)) {
        case Layout::nchw:
            return (at.pixel / area * c + at.channel) * area + at.pixel % area;
        case Layout::nhwc:
            return at.pixel * c + at.channel;
        case Layout::nc4hw4:
            return ((at.pixel / area * blocks() + at.channel / 4) * area + at.pixel % area) * 4 +
                   at.channel % 4;
        default:
            return (at.channel / 4 * n * area + at.pixel) * 4 + at.channel % 4;
        }
    }

    [[nodiscard]] Place place(int64_t index) const {
        const int64_t area = h * w;
        const int64_t block = index / 4;
        switch (layout.value_or(Layout::nhwc)) {
        case Layout::nchw:
            return {index / area / c * area + index % area, index / area % c};
        case Layout::nhwc:
            return {index / c, index % c};
        case Layout::nc4hw4:
            return {block / area / blocks() * area + block % area, block / area % blocks() * 4 + index % 4};
        default:
            return {block % (n * area), block / (n * area) * 4 + index % 4};
        }
    }

    /// One block of four channels, where the channels of a pixel are heads of `dim`.
    void block_of_heads(int64_t block, int64_t dim, ReferenceRow out, const HeadReference &reference) const {
        const auto [token, first] = place(4 * block);
        std::vector<double> values;
        std::vector<double> terms;
        for (int64_t channel = first; channel < std::min(first + 4, c); channel++) {
            if (channel == first || channel % dim == 0) {
                values.assign(dim, 0);
                terms.assign(dim, 0);
                reference(token, channel / dim, {values, terms});
            }
            out.values[channel - first] = values[channel % dim];
            out.term_squares[channel - first] = terms[channel % dim];
        }
    }

    std::optional<Layout> layout;
    int64_t n, c, h, w;
};

} // namespace trefoil::tools
