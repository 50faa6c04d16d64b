#include "trefoil/reorder.h"

#include "harness/cases/builder.h"

namespace trefoil::tools {

namespace {

struct Image {
    int64_t n, c, h, w;
};

Shape shape_in(Layout layout, const Image &size) {
    const int64_t blocks = (size.c + 3) / 4;
    const std::array<Shape, 4> shapes{{{size.n, size.c, size.h, size.w},
                                       {size.n, size.h, size.w, size.c},
                                       {size.n, blocks, size.h, size.w, 4},
                                       {blocks, size.n, size.h, size.w, 4}}};
    return shapes.at(static_cast<std::size_t>(layout));
}

int64_t index_in(Layout layout, const Image &size, const Image &at) {
    switch (layout) {
    case Layout::nchw:
        return ((at.n * size.c + at.c) * size.h + at.h) * size.w + at.w;
    case Layout::nhwc:
        return ((at.n * size.h + at.h) * size.w + at.w) * size.c + at.c;
    case Layout::nc4hw4:
        return (((at.n * ((size.c + 3) / 4) + at.c / 4) * size.h + at.h) * size.w + at.w) * 4 + at.c % 4;
    default:
        return (((at.c / 4 * size.n + at.n) * size.h + at.h) * size.w + at.w) * 4 + at.c % 4;
    }
}

} // namespace

void reorder_case(Builder &b) {
    const Image size{b.keys.size("n", 1), b.keys.size("c"), b.keys.size("h", 1), b.keys.size("w", 1)};
    const std::vector<std::string> layouts{"nchw", "nhwc", "nc4hw4", "c4nhw4"};
    const DType out_dtype = b.keys.dtype("out", b.dtype);
    const ReorderDesc desc{.channels = size.c,
                           .from = static_cast<Layout>(b.keys.choice("from", layouts, 0)),
                           .to = static_cast<Layout>(b.keys.choice("to", layouts, 2)),
                           .dtype = b.dtype,
                           .out_dtype = out_dtype};
    b.check(desc);
    const Input x = b.inputs.exact("x", "dtype", b.dtype, shape_in(desc.from, size), spread(1));
    const Shape shape = shape_in(desc.to, size);

    const auto moved = lazily([=] {
        std::vector<double> values(count_of(shape));
        for (int64_t i = 0; i < size.n * size.c * size.h * size.w; i++) {
            const Image at{i / size.w / size.h / size.c, i / size.w / size.h % size.c, i / size.w % size.h,
                           i % size.w};
            values[index_in(desc.to, size, at)] = (*x)[index_in(desc.from, size, at)];
        }
        return values;
    });
    if (out_dtype != b.dtype) {
        b.set_tolerance({out_dtype});
    }
    b.reads({x});
    b.output({"out", out_dtype, shape, [=](int64_t row, ReferenceRow out) {
                  std::copy_n(&moved()[row * shape.back()], shape.back(), out.values.begin());
              }});
    b.runs(desc, [=](Rig &rig) { return Reorder::Args{rig.input(x), rig.output("out", out_dtype, shape)}; });
}

} // namespace trefoil::tools
