#include "trefoil/reorder.h"

#include <algorithm>

#include "ops/image.h"
#include "ops/planner.h"
#include "reorder/args.h"

namespace trefoil {
namespace detail {

TREFOIL_KERNEL_ARGS(ReorderArgs, REORDER_ARGS);

namespace {

constexpr int threads = 128;
constexpr int64_t thread_values = 16;
constexpr int64_t most_tile_channels = 64;
constexpr int64_t small_image_pixels = 8; ///< Up to this, a tile takes one pixel of each of several images.

struct PixelAxis {
    int64_t size = 1;
    int64_t x_stride = 0;
    int64_t result_stride = 0;
};

} // namespace

template <> class Planner<ReorderDesc> : public Plan {
  public:
    static constexpr const char *name = "reorder";

    Planner(const Capabilities & /*capabilities*/, const ReorderDesc &desc)
        : desc_(desc), out_dtype_(desc.out_dtype.value_or(desc.dtype)), from_(Axes::of("from", desc.from)),
          to_(Axes::of("to", desc.to)) {
        require_between("channels", desc.channels, 0, max_extent);
        require_float("dtype", desc.dtype);
        require_float("out_dtype", desc.out_dtype);

        tile_channels_ = std::clamp<int64_t>(power_of_two_above(desc.channels), 4, most_tile_channels);
        tile_pixels_ = threads * thread_values / tile_channels_;
        const auto tiles = [&](bool across_images) {
            const auto run = [&](Layout layout) {
                const bool channels_last =
                    layout == Layout::nhwc || (across_images && layout != Layout::c4nhw4);
                return channels_last ? tile_channels_ : layout == Layout::nchw ? 1 : 4;
            };
            return kernel<ReorderArgs>("reorder/reorder.k", threads,
                                       Constants()
                                           .set("CHANNELS", std::max<int64_t>(desc.channels, 1))
                                           .set("TILE_CHANNELS", tile_channels_)
                                           .set("TILE_PIXELS", tile_pixels_)
                                           .set("X_TYPE", desc.dtype)
                                           .set("X_BLOCKED", from_.blocked())
                                           .set("X_RUN", run(desc.from))
                                           .set("RESULT_TYPE", out_dtype_)
                                           .set("RESULT_BLOCKED", to_.blocked())
                                           .set("RESULT_RUN", run(desc.to)));
        };
        variants = {{"portable_small_images", {tiles(true)}, small_image_pixels},
                    {"portable", {tiles(false)}}};
    }

    Call check(const ReorderDesc::Args &args, Operands &operands) const {
        const Dims &x = args.x.shape;
        operands.input("x", args.x, desc_.dtype, from_.shape(any, desc_.channels, any, any),
                       LastAxis::strided);
        operands.output("out", args.out, out_dtype_,
                        to_.shape(x[from_.n], desc_.channels, x[from_.h], x[from_.w]), {}, LastAxis::strided);
        return {saturating_product(x[from_.h], x[from_.w])};
    }

    void launch(const ReorderDesc::Args &args, const Launcher &launcher) const {
        const auto [along, middle, outer] = pixel_axes(args, launcher.variant == 0);
        const int64_t tiles =
            saturating_product(ceil_div(along.size, tile_pixels_) * ceil_div(desc_.channels, tile_channels_),
                               middle.size * outer.size);
        require_countable("tiles", tiles);
        const auto strides = [&](int64_t PixelAxis::*stride, const Dims &all, const Axes &axes) {
            return std::array{along.*stride, middle.*stride, outer.*stride,
                              axes.blocked() ? all[axes.block] : 0, all[axes.channel]};
        };
        launcher.launch(
            tiles, ReorderArgs{.x = args.x,
                               .result = args.out,
                               .sizes = {along.size, middle.size},
                               .x_strides = strides(&PixelAxis::x_stride, args.x.strides, from_),
                               .result_strides = strides(&PixelAxis::result_stride, args.out.strides, to_)});
    }

  private:
    /// w, h and n, as one wherever both operands run on from one to the next. Tiles follow the first.
    [[nodiscard]] std::array<PixelAxis, 3> pixel_axes(const ReorderDesc::Args &args,
                                                      bool across_images) const {
        std::array<PixelAxis, 3> joined;
        std::size_t count = 0;
        for (const auto which : {&Axes::w, &Axes::h, &Axes::n}) {
            const PixelAxis axis{args.x.shape[from_.*which], args.x.strides[from_.*which],
                                 args.out.strides[to_.*which]};
            PixelAxis &last = joined[std::max<std::size_t>(count, 1) - 1];
            if (count > 0 && axis.x_stride == last.x_stride * last.size &&
                axis.result_stride == last.result_stride * last.size && last.size * axis.size <= max_extent) {
                last.size *= axis.size;
            } else if (axis.size > 1) {
                joined[count++] = axis;
            }
        }
        if (across_images) {
            std::ranges::sort(joined, std::greater(), &PixelAxis::size);
        }
        return joined;
    }

    ReorderDesc desc_;
    DType out_dtype_;
    Axes from_;
    Axes to_;
    int64_t tile_channels_ = 0;
    int64_t tile_pixels_ = 0;
};

} // namespace detail

template class Op<ReorderDesc>;

} // namespace trefoil
