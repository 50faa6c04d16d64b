// What the builders of cases share. Each reads its keys, checks its descriptor, gets its inputs, and then
// describes its outputs and operands.
#pragma once

#include <algorithm>
#include <cmath>

#include "harness/case.h"
#include "trefoil/op.h"

namespace trefoil::tools {

struct Builder {
    /// Reads the keys that every op has: seed, offset, pad and dtype.
    Builder(Keys words, Inputs &source);

    Activation activation(Activation fallback, const std::string &key = "act");
    DType index_dtype() {
        return keys.choice("index_dtype", {"i32", "i64"}, 0) == 0 ? DType::i32 : DType::i64;
    }
    /// For the `inplace` key: the input that an output of that type starts as, or null.
    Input in_place(const Input &input, DType out_dtype);

    /// The tolerance follows from the narrowest of these types, and doubles for a fusion.
    void set_tolerance(std::initializer_list<std::optional<DType>> dtypes, bool fused = false);
    /// Adds inputs to the bytes that the op must move.
    void reads(std::initializer_list<Input> arrays);
    void output(Output output);

    /// Refuses a bad descriptor before any tensor is made.
    template <class Desc> void check(const Desc &desc) const { must(Op<Desc>::variants({}, desc)); }

    /// `operands` puts the tensors on a rig and returns the op's Args.
    template <class Desc, class Operands>
    void runs(const Desc &desc, const Operands &operands, bool aligned = true) {
        made.variants = [=](const Capabilities &capabilities) {
            auto names = must(Op<Desc>::variants(capabilities, desc));
            std::erase_if(names,
                          [&](const std::string &name) { return !aligned && name.ends_with("_aligned"); });
            return names;
        };
        made.sources = [=](Api api, const Capabilities &capabilities, const std::string &variant) {
            return must(Op<Desc>::sources(api, capabilities, desc, variant));
        };
        made.bind = [=](Rig &rig, const std::string &variant) {
            const auto op = std::make_shared<Op<Desc>>(must(Op<Desc>::create(rig.device, desc, variant)));
            const typename Desc::Args args = operands(rig);
            must(op->prepare(rig.stream));
            return Bound{
                [op, args, &rig] { must(op->encode(rig.stream, args)); }, must(op->variant(args)),
                [op, args](std::span<const std::byte> table) { return op->add_to_tuning(args, table); }};
        };
    }

    Keys keys;
    Inputs &inputs;
    DType dtype;
    Case made;
};

inline std::optional<DType> dtype_of(const Input &input) {
    return input ? std::optional(input->dtype) : std::nullopt;
}
/// An element of an optional input.
inline double value_or(const Input &input, int64_t index, double fallback) {
    return input ? (*input)[index] : fallback;
}

double activate(Activation activation, double x);

/// An array's values, made when first needed and then shared by the threads of a reference.
std::function<const std::vector<double> &()> lazily(std::function<std::vector<double>()> make);
std::vector<double> values_of(const Array &array, int64_t first, int64_t count);

struct Sum {
    double value = 0;
    double term_squares = 0;
};
/// `start` plus the dot product of `a` with as many values from `b`.
Sum dot(double start, std::span<const double> a, const double *b);

/// Reads the key eps, and returns gamma if the problem has one. Both names start with `prefix`.
Input read_norm(Builder &b, int64_t width, std::optional<float> &eps, const std::string &prefix = "");
/// What an RMS norm multiplies x by, beside gamma.
double norm_factor(std::span<const double> x, double eps);
std::vector<double> normalised(std::vector<double> x, const Array &gamma, double eps);

void attention_case(Builder &b);
void elementwise_case(Builder &b);
void experts_case(Builder &b);
void gather_case(Builder &b);
void glu_case(Builder &b);
void linear_case(Builder &b);
void matmul_case(Builder &b);
void merge_case(Builder &b);
void norm_case(Builder &b);
void projections_case(Builder &b);
void reorder_case(Builder &b);
void rope_case(Builder &b);
void route_case(Builder &b);
void scatter_case(Builder &b);
void softmax_case(Builder &b);
void top_k_case(Builder &b);

} // namespace trefoil::tools
