#include <utility>

#include "harness/cases/image.h"
#include "harness/cases/layers.h"

namespace trefoil::tools {
namespace {

/// x, and the output's channels in the same pixels.
std::pair<Images, Images> read_images(Builder &b, int64_t m, LinearDesc &desc) {
    Images x{{}, m, desc.weights.k, 1, 1};
    if (b.keys.has("layout")) {
        desc.layout = x.layout = read_layout(b.keys, "layout", Layout::nhwc);
        desc.out_layout = read_layout(b.keys, "out_layout", *x.layout);
        x.h = b.keys.positive("height", 1);
        x.w = b.keys.positive("width", 1);
        x.n = m / (x.h * x.w);
        if (x.n * x.h * x.w != m) {
            throw BadInput("m is {}, but must be a multiple of height * width, {}", m, x.h * x.w);
        }
    }
    return {x, {desc.out_layout, x.n, desc.weights.n, x.h, x.w}};
}

/// Random values, and NaN in spare lanes.
Generator pixels_of(const Images &images) {
    return [=, value = spread(1)](Random &random, int64_t index) {
        return images.place(index).channel < images.c ? value(random, index) : NAN;
    };
}

ByRows by_rows(LinearDesc desc, const Layers &layer, const Input &x, const Input &gamma) {
    desc.rows.min = 1;
    return {layer.bytes_each(), [=](Rig &rig, std::size_t copies) {
                std::vector<Linear::Args> placed(copies);
                std::ranges::generate(placed, [&] { return layer.place(rig); });
                return [&rig, placed, op = std::make_shared<Linear>(must(Linear::create(rig.device, desc))),
                        all_x = rig.input(x), gammas = rig.input(gamma),
                        out = rig.output("out", *desc.out_dtype, {desc.rows.max, desc.weights.n})](
                           int64_t rows, std::size_t copy) {
                    Linear::Args args = placed[copy];
                    args.x = all_x.slice(0, 0, rows);
                    args.gamma = gammas;
                    args.out = out.slice(0, 0, rows);
                    must(op->encode(rig.stream, args));
                };
            }};
}

} // namespace

void linear_case(Builder &b) {
    const int64_t m = b.keys.size("m");
    LinearDesc desc;
    const PackDesc stored = read_linear(b, m, desc);
    desc.gated = b.keys.flag("gated");
    const auto [from, to] = read_images(b, m, desc);
    const Input gamma = read_norm(b, from.c, desc.norm_eps);
    b.check(desc);
    const DType out_dtype = *desc.out_dtype;

    const Input x = b.inputs.exact("x", "dtype", b.dtype, from.shape(), pixels_of(from));
    const Input residual = b.inputs.wants(b.keys, "residual")
                               ? b.inputs.floats("residual", out_dtype, to.shape(), pixels_of(to))
                               : nullptr;
    const Input overwritten = b.in_place(residual, out_dtype);
    desc.residual = dtype_of(residual);
    const Layers layer(b, stored, desc);

    layer.set_tolerance(b, false);
    b.reads({x, gamma, residual});
    b.made.bytes += layer.bytes_each();
    b.made.flops = layer.flops_each() * static_cast<double>(m);
    b.made.plain = layer.plain(x);
    if (m > 0 && !desc.layout && !residual) {
        b.made.by_rows = by_rows(desc, layer, x, gamma);
    }

    b.output({"out", out_dtype, to.shape(), [=, from = from, to = to](int64_t row, ReferenceRow out) {
                  LayerInput input;
                  for (int64_t i = 0, pixel = -1; i < std::ssize(out.values); i++) {
                      const int64_t index = row * std::ssize(out.values) + i;
                      const Images::Place at = to.place(index);
                      if (std::exchange(pixel, at.pixel) != at.pixel) {
                          std::vector<double> channels(from.c);
                          for (int64_t channel = 0; channel < from.c; channel++) {
                              channels[channel] = (*x)[from.index({pixel, channel})];
                          }
                          input = layer.input(std::move(channels), gamma);
                      }
                      if (at.channel < to.c) {
                          const Sum sum = layer.output(0, input, at.channel);
                          const double added = value_or(residual, index, 0);
                          out.values[i] = sum.value + added;
                          out.term_squares[i] = sum.term_squares + added * added;
                      }
                  }
              }});

    b.runs(
        desc,
        [=, shape = to.shape()](Rig &rig) {
            Linear::Args args = layer.place(rig);
            args.x = rig.input(x);
            args.gamma = rig.input(gamma);
            args.out = rig.output("out", out_dtype, shape, overwritten);
            args.residual = overwritten ? args.out : rig.input(residual);
            return args;
        },
        desc.aligned || desc.layout.value_or(Layout::nhwc) != Layout::nhwc);
}

} // namespace trefoil::tools
