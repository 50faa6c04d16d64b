#include "trefoil/rope.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "ops/planner.h"
#include "rope/args.h"

namespace trefoil {
namespace detail {

TREFOIL_KERNEL_ARGS(RopeArgs, ROPE_ARGS);

namespace {

constexpr int rope_threads = 128;

/// Each pair's frequency as a 64-bit fraction of a turn, padded to whole octets of pairs. Their axes follow.
std::vector<std::byte> turns_table(const RopeDesc &desc, int pairs, int paired) {
    std::vector<uint64_t> turns(round_up(pairs, 8));
    for (int i = 0; i < pairs; i++) {
        const double radians =
            desc.frequencies.empty() ? std::pow(desc.theta, -2.0 * i / paired) : desc.frequencies[i];
        require_not_negative("a frequency", radians);
        turns[i] = static_cast<uint64_t>(std::ldexp(std::fmod(radians / (2 * std::numbers::pi), 1.0), 64));
    }
    turns.insert(turns.end(), desc.axes.begin(), desc.axes.end());
    turns.resize(round_up(std::ssize(turns), 8));
    const auto bytes = std::as_bytes(std::span(turns));
    return {bytes.begin(), bytes.end()};
}

void check_descriptor(const RopeDesc &desc, int rotary) {
    require_between("heads", desc.heads, 1, 1 << 16);
    require_between("kv_heads", desc.kv_heads, 0, 1 << 16);
    require_between("dim", desc.dim, 2, 1024);
    require_between("rotary", rotary, 2, desc.dim);
    require(rotary % 2 == 0, "rotary is ", rotary, ", but must be even");
    enum_value("pairing", desc.pairing, Pairing::adjacent);
    require(desc.pairing != Pairing::split || desc.dim % 2 == 0, "dim is ", desc.dim,
            ", but split pairing needs it even");
    require(std::isfinite(desc.theta) && desc.theta > 0, "theta is ", desc.theta, ", but must be positive");
    require(desc.frequencies.empty() || std::ssize(desc.frequencies) == rotary / 2, "frequencies has ",
            desc.frequencies.size(), " values, but there are ", rotary / 2, " pairs");
    require(desc.frequencies.empty() || !desc.tables, "frequencies have no use with tables");
    require(desc.axes.empty() || std::ssize(desc.axes) == rotary / 2, "axes has ", desc.axes.size(),
            " values, but there are ", rotary / 2, " pairs");
    require(desc.axes.empty() || !desc.tables, "axes have no use with tables");
    for (const int axis : desc.axes) {
        require_between("an axis", axis, 0, 255);
    }
    require(desc.kv_heads > 0 || !(desc.k_eps || desc.cache_dtype), "k_eps and cache_dtype need kv_heads");
    require_finite("magnitude", desc.magnitude);
    require_not_negative("q_eps", desc.q_eps.value_or(0));
    require_not_negative("k_eps", desc.k_eps.value_or(0));
    require_float("dtype", desc.dtype);
    require_float("tables", desc.tables);
    require_float("cache_dtype", desc.cache_dtype);
}

} // namespace

template <> class Planner<RopeDesc> : public Plan {
  public:
    static constexpr const char *name = "rope";

    Planner(const Capabilities & /*capabilities*/, const RopeDesc &desc) : desc_(desc) {
        const int rotary = desc.rotary != 0 ? desc.rotary : desc.dim;
        check_descriptor(desc, rotary);

        paired_ = desc.pairing == Pairing::split ? desc.dim : rotary;
        team_ = power_of_two_above(ceil_div(paired_, 16) + ceil_div(desc.dim - paired_, 16));
        heads_ = desc.heads + desc.kv_heads * (desc.cache_dtype ? 2 : 1);
        last_axis_ = desc.axes.empty() ? -1 : std::ranges::max(desc.axes);
        if (!desc.tables) {
            table = turns_table(desc, rotary / 2, paired_);
        }
        Constants constants;
        constants.set("HEADS", desc.heads)
            .set("KV_HEADS", desc.kv_heads)
            .set("HAS_K", desc.kv_heads > 0)
            .set("DIM", desc.dim)
            .set("PAIRED", paired_)
            .set("ROTATED", rotary / 2)
            .set("ADJACENT", desc.pairing == Pairing::adjacent)
            .set("TEAM", team_)
            .set("X_TYPE", desc.dtype)
            .set("INDEX_TYPE", DType::i32)
            .set_optional("CACHE", desc.cache_dtype)
            .set_optional("TABLES", desc.tables)
            .set("HAS_POSITIONS", !desc.tables)
            .set("HAS_AXES", !desc.axes.empty())
            .set_float("MAGNITUDE", desc.magnitude)
            .set("Q_NORM", desc.q_eps.has_value())
            .set_float("Q_EPS", desc.q_eps.value_or(0))
            .set("K_NORM", desc.k_eps.has_value())
            .set_float("K_EPS", desc.k_eps.value_or(0));
        variants = {{"portable", {kernel<RopeArgs>("rope/rope.k", rope_threads, constants)}}};
    }

    Call check(const RopeDesc::Args &args, Operands &operands) const {
        operands.input("q", args.q, desc_.dtype, {any, desc_.heads, desc_.dim});
        const int64_t tokens = args.q.shape[0];
        const Dims k_shape{tokens, desc_.kv_heads, desc_.dim};
        const auto k_dtype = when(desc_.kv_heads > 0, desc_.dtype);
        const bool cached = desc_.cache_dtype.has_value();
        operands.input("k", args.k, k_dtype, k_shape);
        operands.input("v", args.v, when(cached, desc_.dtype), k_shape);
        operands.input("positions", args.positions, when(!desc_.tables, DType::i32),
                       desc_.axes.empty() ? Dims{tokens} : Dims{any, tokens});
        require(args.positions.shape[0] > last_axis_, "positions has ", args.positions.shape[0],
                " rows, but axes names row ", last_axis_);
        operands.input("cos", args.cos, desc_.tables, {tokens, paired_});
        operands.input("sin", args.sin, desc_.tables, {tokens, paired_});
        operands.input("q_gamma", args.q_gamma, when(desc_.q_eps.has_value(), DType::f32), {desc_.dim});
        operands.input("k_gamma", args.k_gamma, when(desc_.k_eps.has_value(), DType::f32), {desc_.dim});
        operands.input("slots", args.slots, when(cached, DType::i32), {tokens});
        operands.output("q_out", args.q_out, desc_.dtype, args.q.shape, {&args.q});
        if (cached) {
            operands.output("k_out", args.k_out, desc_.cache_dtype, {any, desc_.kv_heads, desc_.dim});
        } else {
            operands.output("k_out", args.k_out, k_dtype, k_shape, {&args.k});
        }
        operands.output("v_out", args.v_out, desc_.cache_dtype, args.k_out.shape);
        require_countable("heads in all tokens", tokens * heads_);
        return {};
    }

    void launch(const RopeDesc::Args &args, const Launcher &launcher) const {
        const int64_t tokens = args.q.shape[0];
        launcher.launch(ceil_div(tokens * heads_, rope_threads / team_),
                        RopeArgs{.q = args.q,
                                 .q_gamma = args.q_gamma,
                                 .q_result = args.q_out,
                                 .k = args.k,
                                 .k_gamma = args.k_gamma,
                                 .k_result = args.k_out,
                                 .v = args.v,
                                 .slots = args.slots,
                                 .v_result = args.v_out,
                                 .positions = args.positions,
                                 .turns = launcher.table,
                                 .cosines = args.cos,
                                 .sines = args.sin,
                                 .tokens = tokens,
                                 .cache_rows = args.k_out.shape[0],
                                 .table_strides = {desc_.tables ? args.cos.strides[0]
                                                                : outer_strides<1>(args.positions)[0],
                                                   args.sin.strides[0]},
                                 .q_strides = outer_strides<2>(args.q),
                                 .k_strides = outer_strides<2>(args.k),
                                 .v_strides = outer_strides<2>(args.v),
                                 .q_result_strides = outer_strides<2>(args.q_out),
                                 .k_result_strides = outer_strides<2>(args.k_out),
                                 .v_result_strides = outer_strides<2>(args.v_out)});
    }

  private:
    RopeDesc desc_;
    int paired_ = 0; ///< The channels that form pairs, turned or not. It is also the width of the tables.
    int64_t team_ = 0;
    int last_axis_ = -1;
    int heads_ = 0; ///< Of q, k and v together.
};

} // namespace detail

template class Op<RopeDesc>;

} // namespace trefoil
