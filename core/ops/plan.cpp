#include "ops/plan.h"

#include <algorithm>
#include <bit>
#include <ranges>
#include <set>

namespace trefoil::detail {

std::size_t Plan::choose(const Call &call, std::span<const Preference> preferences) const {
    const auto holds = [&](const Range &window) {
        return call.size >= window.min && call.size <= window.max;
    };
    for (const Preference &preference : preferences) {
        if (preference.aligned == call.aligned && holds(preference.sizes)) {
            return preference.variant;
        }
    }
    if (call.fastest) {
        return *call.fastest;
    }
    const auto suits = [&](const Variant &variant) {
        return (call.size <= variant.up_to || std::ranges::any_of(variant.windows, holds)) &&
               (call.aligned || !variant.needs_alignment);
    };
    return std::ranges::find_if(variants.begin(), variants.end() - 1, suits) - variants.begin();
}

std::size_t Plan::find(std::string_view name) const {
    const auto found = std::ranges::find(variants, name, &Variant::name);
    if (found == variants.end()) {
        std::string names;
        for (const Variant &variant : variants) {
            names += text(names.empty() ? "" : ", ", variant.name);
        }
        fail(ErrorCode::unsupported, "variant ", name,
             " cannot run this descriptor here; these can: ", names);
    }
    return found - variants.begin();
}

std::optional<std::size_t> Plan::only_variant(const Capabilities &capabilities) const {
    return capabilities.batch_invariant ? std::optional(choose({middling_size, always_aligned}))
                                        : std::nullopt;
}

std::vector<std::size_t> Plan::ladder(std::span<const Preference> preferences) const {
    // Each run of sizes with one choice ends at some variant's `up_to`, just before or at the end of a window
    // or a preference, or at the end of the range.
    std::set<std::size_t> chosen(contenders.begin(), contenders.end());
    std::vector<Range> ranges = part_sizes;
    ranges.push_back(sizes);
    for (const Range &range : ranges) {
        const auto choose_at = [&](int64_t end) {
            const int64_t size = std::min(std::max({end, range.min, int64_t{1}}), range.max);
            chosen.insert({choose({size, true}, preferences), choose({size, always_aligned}, preferences)});
        };
        const auto choose_around = [&](const Range &window) {
            choose_at(window.min - 1);
            choose_at(window.max);
        };
        for (const Variant &variant : variants) {
            choose_at(variant.up_to);
            std::ranges::for_each(variant.windows, choose_around);
        }
        std::ranges::for_each(preferences, choose_around, &Preference::sizes);
    }
    return {chosen.begin(), chosen.end()};
}

std::vector<std::string> Plan::names() const {
    return {std::from_range, variants | std::views::transform(&Variant::name)};
}

std::vector<std::string> Plan::ladder_names(const Capabilities &capabilities) const {
    if (const auto only = only_variant(capabilities)) {
        return {variants[*only].name};
    }
    std::vector<std::string> list;
    for (const std::size_t index : ladder()) {
        list.push_back(variants[index].name);
    }
    return list;
}

std::vector<std::string> Plan::sources(Api api, const Capabilities &capabilities,
                                       std::string_view name) const {
    std::vector<std::string> list;
    for (const KernelSpec &spec : variants[find(name)].kernels) {
        list.push_back(source_of(spec, api, capabilities));
    }
    return list;
}

int threads_up_to(const Capabilities &capabilities, int64_t wanted) {
    return static_cast<int>(std::min<int64_t>({wanted, 1024, power_of_two_below(capabilities.max_threads)}));
}

int64_t power_of_two_above(int64_t value) {
    return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(value)));
}

int64_t power_of_two_below(int64_t value) {
    return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(value)));
}

bool has_matrix_unit(const Capabilities &capabilities, DType compute) {
    return (compute == DType::f16 && capabilities.matrix_f16) ||
           (compute == DType::bf16 && capabilities.matrix_bf16);
}

} // namespace trefoil::detail
