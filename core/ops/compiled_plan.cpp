#include "ops/compiled_plan.h"

#include <future>

#include "ops/tuning.h"
#include "runtime/access.h"

namespace trefoil::detail {

Tensor Launcher::scratch(DType dtype, const Dims &shape, std::size_t offset) const {
    return {Access::buffer(stream.scratch()), dtype, shape, offset};
}

Launcher Launcher::for_part(int64_t size) const { return plan.launcher(stream, {size, true}); }

CompiledPlan::CompiledPlan(DeviceState &device, const Plan &plan, std::string subject,
                           std::string_view forced)
    : device_(device.shared_from_this()), plan_(plan), subject_(std::move(subject)),
      kernels_(plan.variants.size()) {
    forced_ = forced.empty() ? plan.only_variant(device.capabilities) : plan.find(forced);
    if (!forced_ && !device.tuning.empty()) {
        preferences_ = PlanTuning(device, plan, subject_).preferences_in(device.tuning);
    }
    const std::vector<std::size_t> wanted = forced_ ? std::vector{*forced_} : plan.ladder(preferences_);
    std::vector<std::future<void>> compilations;
    for (const std::size_t index : wanted) {
        scratch_bytes_ = std::max(scratch_bytes_, plan.variants[index].scratch_bytes);
        compilations.push_back(
            std::async(wanted.size() > 1 ? std::launch::async : std::launch::deferred, [&, index] {
                for (const KernelSpec &spec : plan.variants[index].kernels) {
                    kernels_[index].push_back(device.compile(spec));
                }
            }));
    }
    for (auto &compilation : compilations) {
        compilation.get();
    }
    if (!plan.table.empty()) {
        table_ = device.allocate_with(plan.table);
    }
    device.tuned_ops += preferences_.empty() ? 0 : 1;
}

std::size_t CompiledPlan::choose(const Call &call) const {
    require(call.aligned || !plan_.always_aligned,
            "the descriptor promises aligned rows, but an operand's are not");
    const std::size_t index = forced_ ? *forced_ : plan_.choose(call, preferences_);
    require(call.aligned || !plan_.variants[index].needs_alignment, "variant ", plan_.variants[index].name,
            " needs aligned rows, but an operand's are not");
    return index;
}

void CompiledPlan::prepare(StreamState &stream) const {
    require(&stream.device() == device_.get(), "the stream is on another device");
    stream.reserve_scratch(scratch_bytes_);
}

Launcher CompiledPlan::launcher(StreamState &stream, const Call &call) const {
    const std::size_t index = choose(call);
    return {stream, kernels_[index], index, table_ ? Span({table_.get(), 0}, table_->size) : Span(), *this};
}

std::vector<std::byte> CompiledPlan::add_to_tuning(const Call &call, Bytes table) const {
    const std::string &chosen = plan_.variants[choose(call)].name;
    return PlanTuning(*device_, plan_, subject_).add_to(table, call, forced_ ? chosen : "");
}

} // namespace trefoil::detail
