#include "trefoil/weights.h"

#include "linear/args.h"
#include "ops/planner.h"
#include "ops/weight_layout.h"

namespace trefoil {
namespace detail {

TREFOIL_KERNEL_ARGS(PackArgs, PACK_ARGS);

template <> class Planner<PackDesc> : public Plan {
  public:
    static constexpr const char *name = "pack";

    Planner(const Capabilities & /*capabilities*/, const PackDesc &desc)
        : layout_(desc.format), blocks_(desc.format.type == WeightType::q4_0),
          scales_(layout_.quantized() && !blocks_) {
        require_countable("chunks of 16 x 64 weights", layout_.tiles() * layout_.chunks());
        Constants constants;
        layout_.describe(constants);
        constants.set("W_K", std::max<int64_t>(desc.format.k, 1))
            .set("FROM_Q4_0", blocks_)
            .set("HAS_SCALES", scales_);
        variants = {{"portable", {kernel<PackArgs>("linear/pack.k", threads, constants)}}};
    }

    Call check(const PackDesc::Args &args, Operands &operands) const {
        const WeightFormat &format = layout_.format;
        const Dims groups{format.n, ceil_div(format.k, layout_.group)};
        operands.input("w", args.w, layout_.quantized() ? DType::u8 : layout_.dtype,
                       {format.n, blocks_ ? format.k / 32 * 18 : format.k});
        operands.input("scale", args.scale, when(scales_, format.scale_dtype), groups);
        operands.input("zero", args.zero, when(format.zero, format.scale_dtype), groups);
        operands.input("offset", args.offset, when(format.offset, format.scale_dtype), groups);
        check_weights("the packed weights", args.packed, &layout_, operands, true);
        return {};
    }

    void launch(const PackDesc::Args &args, const Launcher &launcher) const {
        launcher.launch(ceil_div(layout_.tiles() * layout_.chunks(), threads / 32),
                        PackArgs{.source = args.w,
                                 .scales = args.scale,
                                 .zeros = args.zero,
                                 .offsets = args.offset,
                                 .result = args.packed.bytes,
                                 .n = layout_.format.n,
                                 .strides = {args.w.strides[0], args.scale.strides[0], args.zero.strides[0],
                                             args.offset.strides[0]}});
    }

  private:
    static constexpr int threads = 128;

    WeightLayout layout_;
    bool blocks_;
    bool scales_;
};

} // namespace detail

template class Op<PackDesc>;

} // namespace trefoil
