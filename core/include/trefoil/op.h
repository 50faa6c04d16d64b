#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "trefoil/stream.h"

namespace trefoil {

namespace detail {
template <class Desc> struct OpState;
}

/// The largest size or stride of any axis, and the most bytes in a row.
inline constexpr int64_t max_extent = (int64_t{1} << 31) - 65536;

/// The values that a size may take at encode. A narrow range compiles fewer kernels.
struct Range {
    int64_t min = 0;
    int64_t max = max_extent;

    static constexpr Range exactly(int64_t size) { return {size, size}; }
};

/// `gelu` is the exact form, with erf.
enum class Activation { none, relu, relu6, gelu, gelu_tanh, silu };

/// An operation compiled for one device and one descriptor. Immutable: threads may share it.
///
/// Unless an op says otherwise, its operands may have any offset and any outer strides, and their last
/// axis is contiguous. An optional operand is given exactly when the descriptor asks for it.
template <class Desc> class Op {
  public:
    using Args = Desc::Args;

    /// Checks the descriptor and compiles the variants that its ranges need. This may be slow.
    /// A name from variants() forces that variant at every size.
    [[nodiscard]] static Result<Op> create(const Device &device, const Desc &desc,
                                           std::string_view variant = {});
    /// Says why create would refuse. Compiles nothing.
    [[nodiscard]] static Status supports(const Device &device, const Desc &desc);
    /// Every variant that can run this descriptor, the preferred ones first. Needs no device.
    /// A name that ends in `_aligned` takes only operands whose rows start on 16-byte boundaries.
    [[nodiscard]] static Result<std::vector<std::string>> variants(const Capabilities &capabilities,
                                                                   const Desc &desc);
    /// The variants that create would compile without a tuning table. Needs no device.
    [[nodiscard]] static Result<std::vector<std::string>> ladder(const Capabilities &capabilities,
                                                                 const Desc &desc);
    /// The complete source of each kernel of a variant, as `api`'s compiler gets it. Needs no device.
    [[nodiscard]] static Result<std::vector<std::string>> sources(Api api, const Capabilities &capabilities,
                                                                  const Desc &desc, std::string_view variant);

    Op(Op &&) noexcept = default;
    Op &operator=(Op &&) noexcept = default;

    /// Reserves scratch memory on a stream, after which encode allocates no device memory.
    /// Optional: the first encode does it otherwise.
    [[nodiscard]] Status prepare(Stream &stream) const;
    /// Checks the operands and queues the work. It never compiles.
    [[nodiscard]] Status encode(Stream &stream, const Args &args) const;
    /// The variant that encode would run for these operands.
    [[nodiscard]] Result<std::string> variant(const Args &args) const;
    /// Returns `table`, which may be empty, with an entry by which calls like this one take the variant that
    /// was forced on this op, or the library's choice if none was. It is for DeviceOptions::tuning.
    [[nodiscard]] Result<std::vector<std::byte>> add_to_tuning(const Args &args,
                                                               std::span<const std::byte> table) const;

  private:
    Op() = default;
    std::shared_ptr<const detail::OpState<Desc>> state_;
};

} // namespace trefoil
