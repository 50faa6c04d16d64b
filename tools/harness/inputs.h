// Where a problem's tensors come from: seeded random values, or tensors that the user gives.
#pragma once

#include <functional>
#include <memory>

#include "support/keys.h"
#include "support/random.h"
#include "support/safetensors.h"

namespace trefoil::tools {

/// Null for an operand that the problem lacks.
using Input = std::shared_ptr<const Array>;

/// Makes element `index` of a tensor.
using Generator = std::function<double(Random &, int64_t index)>;

Generator uniform(double low, double high);
/// Uniform with mean 0 and this standard deviation.
Generator spread(double deviation);
Generator whole_numbers(int64_t low, int64_t high);

/// In a wanted shape: a given tensor may have any size here.
inline constexpr int64_t any_size = -1;
/// At the start of a wanted shape: it may have any leading axes, or none.
inline constexpr int64_t any_axes = -2;

class Inputs {
  public:
    /// Random values.
    Inputs() = default;
    explicit Inputs(const Safetensors &file);
    explicit Inputs(std::map<std::string, Array> tensors);

    /// Whether the problem has an optional tensor: it was given, or its name is a key set to 1.
    bool wants(Keys &keys, const std::string &name) const;
    [[nodiscard]] bool has(const std::string &name) const { return given_.contains(name); }
    [[nodiscard]] bool random() const { return !read_; }

    /// A tensor whose type a key of the problem fixes.
    Input exact(const std::string &name, const std::string &key, DType dtype, const Shape &shape,
                const Generator &generate);
    /// A float tensor that keeps the type that it was given in.
    Input floats(const std::string &name, DType dtype, const Shape &shape, const Generator &generate);
    /// A tensor that may be given in another type, if each of its values is one of `dtype` too.
    Input converted(const std::string &name, DType dtype, const Shape &shape, const Generator &generate);

    /// The given tensors that the problem did not ask for.
    [[nodiscard]] std::vector<std::string> unused() const;

    /// The tensors that were handed out so far, by name.
    [[nodiscard]] const std::map<std::string, Input> &made() const { return made_; }

    uint64_t seed = 0;

  private:
    Array get(const std::string &name, DType dtype, const Shape &shape, const Generator &generate);

    std::function<Array(const std::string &)> read_;
    std::map<std::string, bool> given_; ///< Whether each was used.
    std::map<std::string, Input> made_;
};

} // namespace trefoil::tools
