// Between a plan and a tuning table: the plan's key there, and the calls that a measurement speaks for.
#pragma once

#include "ops/plan.h"
#include "runtime/device_state.h"

namespace trefoil::detail {

/// The rows of each matrix of weights in a descriptor. They weigh on which variant is fastest, but kernels
/// get them as arguments, so a plan does not show them.
template <class Desc> std::string weight_rows(const Desc &desc) {
    std::string rows;
    if constexpr (requires { desc.weights.n; }) {
        rows = text(" ", desc.weights.n);
    } else if constexpr (requires { desc.linear; }) {
        rows = weight_rows(desc.linear);
    } else if constexpr (requires { desc.outputs; }) {
        for (const auto &output : desc.outputs) {
            rows += weight_rows(output);
        }
    }
    return rows;
}

/// One plan's part of a table, for one device.
class PlanTuning {
  public:
    /// `subject` tells the plan from others that have the same kernels.
    PlanTuning(const DeviceState &device, const Plan &plan, const std::string &subject);

    /// A measurement speaks for the sizes up to its own, from over half of that or from the one before it.
    /// It says nothing of larger sizes, where one more row may start another block.
    [[nodiscard]] std::vector<Preference> preferences_in(const TuningTable &table) const;

    /// `table`, with `variant` for this call in place of whatever it had.
    [[nodiscard]] std::vector<std::byte> add_to(Bytes table, const Call &call,
                                                const std::string &variant) const;

  private:
    [[nodiscard]] std::string key(bool aligned) const { return key_ + (aligned ? "-aligned" : ""); }

    const Plan &plan_;
    std::string key_;
};

} // namespace trefoil::detail
