#include "ops/rotation.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "ops/plan.h"

namespace trefoil::detail {
namespace {

constexpr int max_dim = 1024;
constexpr double full_turn = 2 * std::numbers::pi;

} // namespace

Rotation::Rotation(RotationDesc desc, int dim, int dim_v) : desc_(std::move(desc)), dim_(dim), dim_v_(dim_v) {
    desc_.rotary = desc_.rotary != 0 ? desc_.rotary : dim;
    paired_ = desc_.pairing == Pairing::split ? dim : desc_.rotary;
    check_descriptor();
    team_ = power_of_two_above(
        std::max(ceil_div(paired_, 16) + ceil_div(dim - paired_, 16), ceil_div(dim_v, 16)));
    last_axis_ = desc_.axes.empty() ? -1 : std::ranges::max(desc_.axes);
}

void Rotation::check_descriptor() const {
    require_between("dim", dim_, 2, max_dim);
    require_between("dim_v", dim_v_, 0, max_dim);
    require_between("rotary", desc_.rotary, 2, dim_);
    require(desc_.rotary % 2 == 0, "rotary is ", desc_.rotary, ", but must be even");
    enum_value("pairing", desc_.pairing, Pairing::adjacent);
    require(desc_.pairing != Pairing::split || dim_ % 2 == 0, "dim is ", dim_,
            ", but split pairing needs it even");
    require(std::isfinite(desc_.theta) && desc_.theta > 0, "theta is ", desc_.theta,
            ", but must be positive");
    for (const auto &[name, count] :
         {std::pair{"frequencies", std::ssize(desc_.frequencies)}, {"axes", std::ssize(desc_.axes)}}) {
        require(count == 0 || count == pairs(), name, " has ", count, " values, but there are ", pairs(),
                " pairs");
        require(count == 0 || !desc_.tables, name, " have no use with tables");
    }
    require(!desc_.factors || !desc_.tables, "factors have no use with tables");
    for (const int axis : desc_.axes) {
        require_between("an axis", axis, 0, 255);
    }
    for (int pair = 0; pair < pairs() && !desc_.tables; pair++) {
        require_not_negative("a frequency", frequency(pair));
        // The table drops whole turns, which a factor would make count.
        require(!desc_.factors || frequency(pair) < full_turn, "a frequency is ", frequency(pair),
                ", but with factors each must be under 2 pi");
    }
    require_finite("magnitude", desc_.magnitude);
    require_not_negative("q_eps", desc_.q_eps.value_or(0));
    require_not_negative("k_eps", desc_.k_eps.value_or(0));
    require_float("tables", desc_.tables);
}

double Rotation::frequency(int pair) const {
    return desc_.frequencies.empty() ? std::pow(desc_.theta, -2.0 * pair / paired_) : desc_.frequencies[pair];
}

int64_t Rotation::staged_floats(const KvEncoding &cache) const {
    return cache.has_blocks() ? std::max(dim_, dim_v_) / 32 * 33 : 0;
}

bool Rotation::whole_octets() const {
    return dim_ % 8 == 0 && dim_v_ % 8 == 0 && paired_ % (desc_.pairing == Pairing::adjacent ? 8 : 16) == 0;
}

Constants Rotation::constants(const KvEncoding &cache) const {
    return cache.constants()
        .set("HAS_ROTATION", true)
        .set("DIM", dim_)
        .set("DIM_V", dim_v_)
        .set("PAIRED", paired_)
        .set("ROTATED", pairs())
        .set("ADJACENT", desc_.pairing == Pairing::adjacent)
        .set("HEAD_TEAM", team_)
        .set("STAGED_HEAD", staged_floats(cache))
        .set("HEADS_ALIGNED", false)
        .set_optional("TABLES", desc_.tables)
        .set("HAS_POSITIONS", !desc_.tables)
        .set("HAS_AXES", !desc_.axes.empty())
        .set("HAS_FACTORS", desc_.factors)
        .set_float("MAGNITUDE", desc_.magnitude)
        .set("Q_NORM", desc_.q_eps.has_value())
        .set_float("Q_EPS", desc_.q_eps.value_or(0))
        .set("K_NORM", desc_.k_eps.has_value())
        .set_float("K_EPS", desc_.k_eps.value_or(0));
}

Constants Rotation::absent() {
    Constants constants;
    for (const char *name :
         {"HAS_ROTATION", "HAS_TABLES", "HAS_POSITIONS", "HAS_FACTORS", "Q_NORM", "K_NORM", "STAGED_HEAD"}) {
        constants.set(name, false);
    }
    return constants.set("HEAD_TEAM", 1);
}

/// Each pair's frequency as a 64-bit fraction of a turn, padded to whole octets of pairs. Their axes follow.
std::vector<std::byte> Rotation::table() const {
    if (desc_.tables) {
        return {};
    }
    std::vector<uint64_t> turns(round_up(pairs(), 8));
    for (int pair = 0; pair < pairs(); pair++) {
        turns[pair] = static_cast<uint64_t>(std::ldexp(std::fmod(frequency(pair) / full_turn, 1.0), 64));
    }
    turns.append_range(desc_.axes);
    turns.resize(round_up(std::ssize(turns), 8));
    const auto bytes = std::as_bytes(std::span(turns));
    return {bytes.begin(), bytes.end()};
}

void Rotation::check(const RotationDesc::Args &args, int64_t tokens, Operands &operands) const {
    operands.input("positions", args.positions, when(!desc_.tables, DType::i32),
                   desc_.axes.empty() ? Dims{tokens} : Dims{any, tokens});
    require(args.positions.shape[0] > last_axis_, "positions has ", args.positions.shape[0],
            " rows, but axes names row ", last_axis_);
    operands.input("cos", args.cos, desc_.tables, {tokens, paired_});
    operands.input("sin", args.sin, desc_.tables, {tokens, paired_});
    operands.input("factors", args.factors, when(desc_.factors, DType::f32), {pairs()});
    operands.input("q_gamma", args.q_gamma, when(desc_.q_eps.has_value(), DType::f32), {dim_});
    operands.input("k_gamma", args.k_gamma, when(desc_.k_eps.has_value(), DType::f32), {dim_});
}

void Rotation::check_absent(const RotationDesc::Args &args, Operands &operands) {
    for (const Tensor *tensor :
         {&args.positions, &args.cos, &args.sin, &args.factors, &args.q_gamma, &args.k_gamma}) {
        operands.input("a tensor of rotation", *tensor, std::nullopt, {});
    }
}

} // namespace trefoil::detail
