// Op<Desc> in terms of Planner<Desc>. An op's source file defines its planner, then instantiates Op.
#pragma once

#include "ops/compiled_plan.h"
#include "ops/operands.h"
#include "ops/tuning.h"
#include "runtime/access.h"

namespace trefoil {

template <class Desc> struct detail::OpState {
    OpState(DeviceState &device, const Desc &desc, std::string_view forced)
        : planner(device.capabilities, desc),
          compiled(device, planner, Planner<Desc>::name + weight_rows(desc), forced) {}

    const Planner<Desc> planner;
    const CompiledPlan compiled;
};

template <class Desc>
Result<Op<Desc>> Op<Desc>::create(const Device &device, const Desc &desc, std::string_view variant) {
    return detail::guarded(detail::Planner<Desc>::name, [&] {
        Op op;
        op.state_ = std::make_shared<detail::OpState<Desc>>(detail::Access::state(device), desc, variant);
        return op;
    });
}

template <class Desc> Status Op<Desc>::supports(const Device &device, const Desc &desc) {
    return detail::guarded(detail::Planner<Desc>::name, [&] {
        const detail::Planner<Desc> planner(detail::Access::state(device).capabilities, desc);
    });
}

template <class Desc>
Result<std::vector<std::string>> Op<Desc>::variants(const Capabilities &capabilities, const Desc &desc) {
    return detail::guarded(detail::Planner<Desc>::name,
                           [&] { return detail::Planner<Desc>(capabilities, desc).names(); });
}

template <class Desc>
Result<std::vector<std::string>> Op<Desc>::ladder(const Capabilities &capabilities, const Desc &desc) {
    return detail::guarded(detail::Planner<Desc>::name, [&] {
        return detail::Planner<Desc>(capabilities, desc).ladder_names(capabilities);
    });
}

template <class Desc>
Result<std::vector<std::string>> Op<Desc>::sources(Api api, const Capabilities &capabilities,
                                                   const Desc &desc, std::string_view variant) {
    return detail::guarded(detail::Planner<Desc>::name, [&] {
        return detail::Planner<Desc>(capabilities, desc).sources(api, capabilities, variant);
    });
}

template <class Desc> Status Op<Desc>::prepare(Stream &stream) const {
    return detail::guarded(detail::Planner<Desc>::name,
                           [&] { detail::live(state_).compiled.prepare(detail::Access::state(stream)); });
}

template <class Desc> Status Op<Desc>::encode(Stream &stream, const Args &args) const {
    return detail::guarded(detail::Planner<Desc>::name, [&] {
        const auto &[planner, compiled] = detail::live(state_);
        detail::StreamState &target = detail::Access::state(stream);
        compiled.prepare(target);
        detail::Operands operands(compiled.device());
        const detail::Call call = planner.check(args, operands);
        if (operands.finish()) {
            planner.launch(args, compiled.launcher(target, call));
        }
    });
}

template <class Desc> Result<std::string> Op<Desc>::variant(const Args &args) const {
    return detail::guarded(detail::Planner<Desc>::name, [&] {
        const auto &[planner, compiled] = detail::live(state_);
        detail::Operands operands(compiled.device());
        return planner.variants[compiled.choose(planner.check(args, operands))].name;
    });
}

template <class Desc>
Result<std::vector<std::byte>> Op<Desc>::add_to_tuning(const Args &args,
                                                       std::span<const std::byte> table) const {
    return detail::guarded(detail::Planner<Desc>::name, [&] {
        const auto &[planner, compiled] = detail::live(state_);
        detail::Operands operands(compiled.device());
        return compiled.add_to_tuning(planner.check(args, operands), table);
    });
}

} // namespace trefoil
