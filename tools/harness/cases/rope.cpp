#include "trefoil/rope.h"

#include "harness/cases/builder.h"

namespace trefoil::tools {

namespace {

struct Problem {
    /// The width of the tables, and the divisor of theta's exponent.
    [[nodiscard]] int paired() const { return desc.pairing == Pairing::split ? desc.dim : desc.rotary; }

    void rotate(const Array &x, const Input &gamma, double eps, int64_t token, int64_t head,
                ReferenceRow out) const {
        std::vector<double> values = values_of(x, (token * x.shape[1] + head) * desc.dim, desc.dim);
        if (gamma) {
            values = normalised(values, *gamma, eps);
        }
        std::ranges::copy(values, out.values.begin());
        for (int i = 0; i < desc.rotary / 2; i++) {
            const int first = desc.pairing == Pairing::adjacent ? 2 * i : i;
            const int second = desc.pairing == Pairing::adjacent ? first + 1 : i + paired() / 2;
            const int64_t at = desc.axes.empty() ? token : desc.axes[i] * x.shape[0] + token;
            const double angle = value_or(positions, at, 0) * std::pow(desc.theta, -2.0 * i / paired());
            for (const auto &[own, other, sign] : {std::tuple{first, second, -1}, {second, first, 1}}) {
                const double along =
                    desc.magnitude * values[own] * value_or(cos, token * paired() + own, std::cos(angle));
                const double across =
                    desc.magnitude * values[other] * value_or(sin, token * paired() + own, std::sin(angle));
                out.values[own] = along + sign * across;
                out.term_squares[own] = along * along + across * across;
            }
        }
    }

    RopeDesc desc;
    Input q, k, v, positions, cos, sin, q_gamma, k_gamma;
};

void read_tensors(Builder &b, Problem &p, int64_t tokens) {
    RopeDesc &desc = p.desc;
    p.q = b.inputs.exact("q", "dtype", b.dtype, {tokens, desc.heads, desc.dim}, spread(1));
    if (desc.kv_heads > 0) {
        p.k = b.inputs.exact("k", "dtype", b.dtype, {tokens, desc.kv_heads, desc.dim}, spread(2));
    }
    if (desc.cache_dtype) {
        p.v = b.inputs.exact("v", "dtype", b.dtype, {tokens, desc.kv_heads, desc.dim}, spread(1));
    }
    if (b.keys.flag("tables", b.inputs.has("cos") || b.inputs.has("sin"))) {
        if (b.inputs.has("positions")) {
            throw BadInput("the inputs have both positions and cos or sin; give one or the other");
        }
        p.cos = b.inputs.floats("cos", b.dtype, {tokens, p.paired()}, uniform(-1, 1));
        p.sin = b.inputs.converted("sin", p.cos->dtype, p.cos->shape, uniform(-1, 1));
        desc.tables = p.cos->dtype;
    } else if (b.keys.has("axes")) {
        const int axes = b.keys.positive("axes", 1);
        const Input chosen =
            b.inputs.converted("pair_axes", DType::i32, {desc.rotary / 2}, whole_numbers(0, axes - 1));
        for (const double axis : values_of(*chosen, 0, chosen->size())) {
            if (axis < 0 || axis >= axes) {
                throw BadInput("tensor pair_axes has {}, but there are {} axes", axis, axes);
            }
            desc.axes.push_back(static_cast<int>(axis));
        }
        p.positions = b.inputs.converted("positions", DType::i32, {axes, tokens}, whole_numbers(0, 1 << 20));
    } else {
        p.positions = b.inputs.converted("positions", DType::i32, {tokens}, whole_numbers(0, 1 << 20));
    }
    p.q_gamma = read_norm(b, desc.dim, desc.q_eps, "q_");
    p.k_gamma = read_norm(b, desc.dim, desc.k_eps, "k_");
}

} // namespace

void rope_case(Builder &b) {
    const int64_t tokens = b.keys.size("tokens");
    const int heads = b.keys.size("heads");
    const int dim = b.keys.size("dim");
    const int kv_heads = b.keys.size("kv_heads", heads);
    Problem p{{.heads = heads,
               .kv_heads = b.inputs.random() || b.inputs.has("k") ? kv_heads : 0,
               .dim = dim,
               .rotary = b.keys.positive("rotary", dim),
               .pairing = static_cast<Pairing>(b.keys.choice("pairing", {"half", "split", "adjacent"}, 0)),
               .dtype = b.dtype,
               .theta = b.keys.number("theta", 10000),
               .magnitude = static_cast<float>(b.keys.number("magnitude", 1))}};
    if (b.keys.has("cache_dtype")) {
        p.desc.cache_dtype = b.keys.dtype("cache_dtype", b.dtype);
    }
    b.check(p.desc);
    read_tensors(b, p, tokens);
    b.check(p.desc);
    b.set_tolerance({b.dtype, p.desc.tables, p.desc.cache_dtype});
    b.reads({p.q, p.k, p.v, p.positions, p.cos, p.sin});
    const bool in_place = b.in_place(p.q, b.dtype) != nullptr;

    // The tokens go to the cache's rows in reverse.
    const auto slots = std::make_shared<Array>(DType::i32, Shape{tokens});
    for (int64_t token = 0; token < tokens; token++) {
        slots->set(token, static_cast<double>(p.v ? tokens - 1 - token : token));
    }
    const auto token_in = [=](int64_t row) { return std::llround((*slots)[row / kv_heads]); };
    const DType k_dtype = p.desc.cache_dtype.value_or(b.dtype);
    b.output({"q_out", b.dtype, p.q->shape, [=](int64_t row, ReferenceRow out) {
                  p.rotate(*p.q, p.q_gamma, p.desc.q_eps.value_or(0), row / heads, row % heads, out);
              }});
    if (p.k) {
        b.output({"k_out", k_dtype, p.k->shape, [=](int64_t row, ReferenceRow out) {
                      p.rotate(*p.k, p.k_gamma, p.desc.k_eps.value_or(0), token_in(row), row % kv_heads, out);
                  }});
    }
    if (p.v) {
        b.output({"v_out", k_dtype, p.v->shape, [=](int64_t row, ReferenceRow out) {
                      std::ranges::copy(
                          values_of(*p.v, (token_in(row) * kv_heads + row % kv_heads) * dim, dim),
                          out.values.begin());
                  }});
    }

    b.runs(p.desc, [=](Rig &rig) {
        const bool k_in_place = in_place && !p.v;
        const Tensor q_out = rig.output("q_out", p.q->dtype, p.q->shape, in_place ? p.q : nullptr);
        const Tensor k_out =
            p.k ? rig.output("k_out", k_dtype, p.k->shape, k_in_place ? p.k : nullptr) : Tensor();
        return Rope::Args{.q = in_place ? q_out : rig.input(p.q),
                          .k = k_in_place ? k_out : rig.input(p.k),
                          .v = rig.input(p.v),
                          .positions = rig.input(p.positions),
                          .cos = rig.input(p.cos),
                          .sin = rig.input(p.sin),
                          .q_gamma = rig.input(p.q_gamma),
                          .k_gamma = rig.input(p.k_gamma),
                          .slots = rig.input(p.v ? slots : nullptr),
                          .q_out = q_out,
                          .k_out = k_out,
                          .v_out = p.v ? rig.output("v_out", k_dtype, p.v->shape) : Tensor()};
    });
}

} // namespace trefoil::tools
