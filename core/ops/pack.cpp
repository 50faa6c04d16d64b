#include <numeric>

#include "ops/planner.h"
#include "ops/weight_layout.h"
#include "weights/args.h"

namespace trefoil {
namespace detail {

TREFOIL_KERNEL_ARGS(PackArgs, PACK_ARGS);
TREFOIL_KERNEL_ARGS(UnpackArgs, UNPACK_ARGS);

namespace {

constexpr int pack_threads = 128;

struct Source {
    std::optional<DType> dtype;
    Dims shape;
};

/// The tensors that a container keeps a format in, and the file under kernels/weights/ that reads them.
struct Sources {
    const char *importer;
    Source w, scale, zero, offset;
};

Sources plain_sources(const WeightLayout &layout, int64_t scale_rows) {
    const WeightFormat &format = layout.format;
    if (layout.code == Code::floating) {
        return {"PLAIN", {static_cast<DType>(format.type), {format.n, format.k}}};
    }
    if (layout.block_weights != 0) {
        return {"GGUF", {DType::u8, {format.n, layout.row_bytes()}}};
    }
    const Dims groups{ceil_div(format.n, scale_rows), ceil_div(format.k, layout.planes[0].group)};
    return {"PLAIN",
            {DType::u8, {format.n, format.k}},
            {format.scale_dtype, groups},
            {when(format.zero != Zero::fixed, format.zero == Zero::real ? format.scale_dtype : DType::u8),
             groups},
            {when(format.offset, format.scale_dtype), groups}};
}

Sources integer_sources(const WeightLayout &layout, Container container) {
    const WeightFormat &format = layout.format;
    const auto holds = [&](bool condition, const char *what) {
        require(condition, "the ", name_of(container), " container holds ", what);
    };
    holds(layout.code == Code::integer && layout.block_weights == 0, "int2, int3, int4 or int8 weights");
    holds(container == Container::mnn || !format.offset, "no offsets");
    const int64_t n = format.n;
    const int64_t groups = ceil_div(format.k, layout.planes[0].group);
    const auto bytes = [&](int64_t codes) { return ceil_div(codes * layout.bits, 8); };
    const auto words = [&](int64_t codes) { return ceil_div(codes * layout.bits, 32); };
    const auto zero_words = when(format.zero == Zero::integer, DType::i32);

    if (container == Container::mnn) {
        holds(format.zero == Zero::fixed, "no zeros");
        return {"MNN",
                {DType::u8, {bytes(n * format.k)}},
                {format.scale_dtype, {n, groups * (format.offset ? 2 : 1)}}};
    }
    if (container == Container::matmul_nbits) {
        holds(format.group >= 16 && power_of_two_above(format.group) == format.group,
              "groups of a power of two from 16 up");
        const Source zero = format.zero == Zero::real
                                ? Source{format.scale_dtype, {n, groups}}
                                : Source{when(format.zero == Zero::integer, DType::u8), {n, bytes(groups)}};
        return {"ROW_STREAMS",
                {DType::u8, {n, bytes(groups * format.group)}},
                {format.scale_dtype, {n, groups}},
                zero};
    }
    holds(format.zero != Zero::real, "no real zeros");
    if (container == Container::compressed_tensors) {
        return {"ROW_STREAMS",
                {DType::i32, {n, words(format.k)}},
                {format.scale_dtype, {n, groups}},
                {zero_words, {words(n), groups}}};
    }
    const bool awq = container == Container::awq;
    holds(!awq || format.type == WeightType::int4, "int4 weights");
    return {"GPTQ",
            {DType::i32, awq ? Dims{format.k, words(n)} : Dims{words(format.k), n}},
            {format.scale_dtype, {groups, n}},
            {zero_words, {groups, words(n)}}};
}

Sources sources_of(const WeightLayout &layout, const PackDesc &desc) {
    require(!desc.format.raw, "raw weights are a checkpoint's own bytes, with nothing to pack or unpack");
    enum_value("container", desc.container, Container::gpt_oss);
    require_between("scale_rows", desc.scale_rows, 1, desc.container == Container::plain ? max_width : 1);
    if (desc.container == Container::plain) {
        return plain_sources(layout, desc.scale_rows);
    }
    if (desc.container != Container::gpt_oss) {
        return integer_sources(layout, desc.container);
    }
    const WeightFormat &format = desc.format;
    require(format.type == WeightType::mxfp4, "the gpt_oss container holds mxfp4 weights");
    return {"ROW_STREAMS", {DType::u8, {format.n, format.k / 2}}, {DType::u8, {format.n, format.k / 32}}};
}

/// The columns sorted by group, as i32. Every group but the last must be full, as quantizers make them.
std::vector<std::byte> column_order(const WeightLayout &layout, const std::vector<int32_t> &g_idx) {
    require(std::ssize(g_idx) == layout.format.k, "g_idx has ", g_idx.size(), " values, but k is ",
            layout.format.k);
    std::vector<int32_t> order(g_idx.size());
    std::ranges::iota(order, 0);
    std::ranges::sort(order, {}, [&](int32_t column) { return std::pair(g_idx[column], column); });
    for (int64_t place = 0; place < std::ssize(order); place++) {
        require(g_idx[order[place]] == place / layout.planes[0].group, "g_idx must give each group ",
                layout.planes[0].group, " columns, but g_idx[", order[place], "] is ", g_idx[order[place]],
                " where group ", place / layout.planes[0].group, " lacks one");
    }
    const auto bytes = std::as_bytes(std::span(order));
    return {bytes.begin(), bytes.end()};
}

/// Both directions between a container and packed weights.
template <class KernelArgs> class Transfer : public Plan {
  public:
    static constexpr bool unpacks = std::is_same_v<KernelArgs, UnpackArgs>;

    explicit Transfer(const PackDesc &desc) : layout_(desc.format), sources_(sources_of(layout_, desc)) {
        require_countable("chunks of 16 x 64 weights", layout_.tiles() * layout_.chunks());
        Constants constants;
        layout_.describe(constants);
        constants.set("W_K", std::max<int64_t>(desc.format.k, 1))
            .set(text("IMPORT_", sources_.importer), true)
            .set(text("CONTAINER_", name_of(desc.container)), true)
            .set("SCALE_ROWS", desc.scale_rows)
            .set("UNPACK", unpacks)
            .set("HAS_ORDER", desc.format.permuted && !unpacks)
            .set("HAS_SCALES", sources_.scale.dtype.has_value())
            .set("HAS_ZEROS", sources_.zero.dtype.has_value())
            .set("HAS_OFFSETS", sources_.offset.dtype.has_value());
        variants = {{"portable", {kernel<KernelArgs>("weights/pack.k", pack_threads, constants)}}};
    }

    Call check(const PackDesc::Args &args, Operands &operands) const {
        const auto add = [&](const char *name, const Tensor &tensor, const Source &source) {
            unpacks ? operands.output(name, tensor, source.dtype, source.shape)
                    : operands.input(name, tensor, source.dtype, source.shape);
            require_countable("bytes from one row to the next", pitch(tensor));
        };
        add("w", args.w, sources_.w);
        add("scale", args.scale, sources_.scale);
        add("zero", args.zero, sources_.zero);
        add("offset", args.offset, sources_.offset);
        check_weights("the packed weights", args.packed, &layout_, operands, !unpacks);
        return {};
    }

    void launch(const PackDesc::Args &args, const Launcher &launcher) const {
        launcher.launch(
            ceil_div(layout_.tiles() * layout_.chunks(), pack_threads / 32),
            KernelArgs{.codes = args.w,
                       .scales = args.scale,
                       .zeros = args.zero,
                       .offsets = args.offset,
                       .order = launcher.table,
                       .tiles = args.packed.bytes,
                       .n = layout_.format.n,
                       .pitches = {pitch(args.w), pitch(args.scale), pitch(args.zero), pitch(args.offset)}});
    }

  protected:
    WeightLayout layout_;

  private:
    static int64_t pitch(const Tensor &tensor) {
        return outer_strides<1>(tensor)[0] * static_cast<int64_t>(size_of(tensor.dtype));
    }

    Sources sources_;
};

} // namespace

template <> class Planner<PackDesc> : public Transfer<PackArgs> {
  public:
    static constexpr const char *name = "pack";

    Planner(const Capabilities & /*capabilities*/, const PackDesc &desc) : Transfer(desc) {
        require(desc.format.permuted || desc.g_idx.empty(), "g_idx needs a permuted format");
        if (desc.format.permuted) {
            table = column_order(layout_, desc.g_idx);
        }
    }
};

template <> class Planner<UnpackDesc> : public Transfer<UnpackArgs> {
  public:
    static constexpr const char *name = "unpack";

    Planner(const Capabilities & /*capabilities*/, const UnpackDesc &desc)
        : Transfer({desc.format, desc.container, desc.scale_rows}) {}
};

} // namespace detail

std::string_view name_of(Container container) {
    constexpr std::array<std::string_view, 8> names{
        "plain", "gptq", "gptq_v2", "awq", "compressed_tensors", "matmul_nbits", "mnn", "gpt_oss"};
    const auto index = static_cast<std::size_t>(container);
    return index < names.size() ? names[index] : "unknown";
}

template class Op<PackDesc>;
template class Op<UnpackDesc>;

} // namespace trefoil
