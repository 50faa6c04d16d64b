// A plan's kernels on a device, and the launching of them.
#pragma once

#include "ops/plan.h"
#include "runtime/stream_state.h"

namespace trefoil::detail {

class CompiledPlan;

/// What a planner launches the kernels of the chosen variant through.
struct Launcher {
    template <class Args> void launch(int64_t groups, const Args &args) const {
        stream.dispatch(kernels[0], groups, Arguments(kernels[0], args));
    }

    /// The same for the variant's later kernels.
    [[nodiscard]] Launcher next(std::size_t skipped = 1) const {
        return {stream, kernels.subspan(skipped), variant, table, plan};
    }

    /// The same for the variant that suits a part of an aligned call, of one of the plan's `part_sizes`.
    [[nodiscard]] Launcher for_part(int64_t size) const;

    /// A view of the stream's scratch memory. Its contents last for one op.
    [[nodiscard]] Tensor scratch(DType dtype, const Dims &shape, std::size_t offset = 0) const;

    StreamState &stream;
    std::span<const Kernel> kernels;
    std::size_t variant;
    Span table;
    const CompiledPlan &plan;
};

class CompiledPlan {
  public:
    /// Compiles the plan's ladder, or only the variant named `forced` if that is not empty. `subject` is as
    /// for PlanTuning.
    CompiledPlan(DeviceState &device, const Plan &plan, std::string subject, std::string_view forced);

    [[nodiscard]] const DeviceState &device() const { return *device_; }
    [[nodiscard]] std::size_t choose(const Call &call) const;
    void prepare(StreamState &stream) const;
    [[nodiscard]] Launcher launcher(StreamState &stream, const Call &call) const;
    /// As Op::add_to_tuning.
    [[nodiscard]] std::vector<std::byte> add_to_tuning(const Call &call, Bytes table) const;

  private:
    std::shared_ptr<DeviceState> device_;
    const Plan &plan_;
    std::optional<std::size_t> forced_;
    std::string subject_;
    std::vector<Preference> preferences_;
    std::vector<std::vector<Kernel>> kernels_; ///< By variant.
    std::size_t scratch_bytes_ = 0;
    std::shared_ptr<Memory> table_;
};

} // namespace trefoil::detail
