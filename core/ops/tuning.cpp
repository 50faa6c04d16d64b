#include "ops/tuning.h"

#include <algorithm>

namespace trefoil::detail {
namespace {

/// Stands for the library's version: a change to any kernel makes old measurements stale.
const std::string &library_identity() {
    static const std::string identity = [] {
        std::string all;
        for (const auto &[path, source] : kernel_files()) {
            all += source;
        }
        return digest(all);
    }();
    return identity;
}

std::string device_identity(const DeviceState &device) {
    const DeviceInfo &info = device.backend->info();
    // A new capability stops this from compiling. The largest allocation may change with free memory.
    [[maybe_unused]] const auto &[units, threads, shared, arguments, max_allocation, subgroup, half2, dot4,
                                  f16, bf16, tile_registers, wgmma, ordering, dependent_launch, ptx,
                                  batch_invariant] = device.capabilities;
    std::string identity = text(name_of(info.api), "\n", info.name, "\n", info.driver, "\n", half2, dot4,
                                tile_registers, wgmma, ordering, dependent_launch, batch_invariant);
    for (const int value :
         {units, threads, shared, arguments, subgroup, f16.m, f16.n, f16.k, bf16.m, bf16.n, bf16.k, ptx}) {
        identity += text(" ", value);
    }
    return identity;
}

/// The same for descriptors that differ only in their ranges and their promise of alignment.
std::string plan_identity(const Plan &plan) {
    std::string identity;
    for (const Variant &variant : plan.variants) {
        identity += text(variant.name, " ", variant.up_to, " ", variant.kernels.front().threads, "\n");
    }
    // The last variant takes any operands, so its constants describe the problem and no promise.
    for (const KernelSpec &spec : plan.variants.back().kernels) {
        std::vector<Constants> all = spec.instances;
        all.push_back(spec.constants);
        for (const Constants &constants : all) {
            for (const auto &[name, value] : constants.all()) {
                identity += text(name, " ", value, "\n");
            }
        }
    }
    return identity;
}

} // namespace

PlanTuning::PlanTuning(const DeviceState &device, const Plan &plan, const std::string &subject)
    : plan_(plan), key_(digest(text(library_identity(), "\n", device_identity(device), "\n", subject, "\n",
                                    plan_identity(plan)))) {}

std::vector<Preference> PlanTuning::preferences_in(const TuningTable &table) const {
    std::vector<Preference> preferences;
    for (const bool aligned : {true, false}) {
        const auto found = table.find(key(aligned));
        if (found == table.end()) {
            continue;
        }
        int64_t before = 0;
        for (const auto &[size, name] : found->second) {
            const auto variant = std::ranges::find(plan_.variants, name, &Variant::name);
            if (variant != plan_.variants.end() && (aligned || !variant->needs_alignment)) {
                preferences.push_back({{std::max(before, size / 2) + 1, size},
                                       aligned,
                                       static_cast<std::size_t>(variant - plan_.variants.begin())});
            }
            before = size;
        }
    }
    return preferences;
}

std::vector<std::byte> PlanTuning::add_to(Bytes table, const Call &call, const std::string &variant) const {
    std::optional<TuningTable> entries = read_tuning(table, "the table");
    require(entries.has_value(),
            "the table is in another version of the format, so adding to it would lose it");
    require(call.size > 0, "these operands give the op nothing to do, or it has one variant for all sizes");
    (*entries)[key(call.aligned)][call.size] = variant;
    return write_tuning(*entries);
}

} // namespace trefoil::detail
