#include "runtime/kernel.h"

#include <algorithm>
#include <bit>

namespace trefoil::detail {

Constants &Constants::set(const std::string &name, int64_t value) {
    return set_word(name, std::to_string(value));
}

Constants &Constants::set(const std::string &name, DType dtype) {
    constexpr std::array names{"F32", "F16", "BF16", "I32", "I64", "U8"};
    return set_word(name, names.at(static_cast<std::size_t>(dtype)));
}

Constants &Constants::set_float(const std::string &name, float value) {
    return set_word(name, text("bits_float(", std::bit_cast<uint32_t>(value), "u)"));
}

Constants &Constants::set_word(const std::string &name, std::string word) {
    values_[name] = std::move(word);
    return *this;
}

Constants &Constants::set_optional(const std::string &name, std::optional<DType> dtype) {
    set("HAS_" + name, dtype.has_value());
    return dtype ? set(name + "_TYPE", *dtype) : *this;
}

Constants Constants::with(const Constants &others) const {
    Constants both = others;
    both.values_.insert(values_.begin(), values_.end());
    return both;
}

bool KernelSpec::has(std::string_view when) const {
    return when == "ALWAYS" || constants.all().at(std::string(when)) != "0";
}

int64_t KernelSpec::instance_with(const Constants &wanted) {
    const int64_t index = std::ranges::find(instances, wanted) - instances.begin();
    if (index == std::ssize(instances)) {
        instances.push_back(wanted);
    }
    return index;
}

Signature signature_of(const KernelSpec &spec, const Capabilities &capabilities) {
    Signature signature{.name = "trefoil_" + spec.file.substr(0, spec.file.rfind('.')),
                        .threads = spec.threads,
                        .subgroup_size = capabilities.subgroup_size,
                        .spread_groups = spec.spreads ? spec.groups_per_unit : 0,
                        .tensor_maps = spec.tensor_maps};
    std::ranges::replace(signature.name, '/', '_');
    for (const BufferField &buffer : spec.buffers) {
        signature.buffers += spec.has(buffer.when) ? 1 : 0;
    }
    for (const ValueField &value : spec.values) {
        signature.value_bytes += spec.has(value.when) ? 4 * std::max(value.count, 1) : 0;
    }
    signature.spilled = 8 + 8 * signature.buffers + signature.value_bytes > capabilities.argument_bytes;
    return signature;
}

} // namespace trefoil::detail
