#include "runtime/kernel.h"

#include <algorithm>
#include <bit>

namespace trefoil::detail {
namespace {

/// Appends a kernel file, with the files that it includes in their places.
void append_file(std::string &source, std::string_view path) { // NOLINT(misc-no-recursion)
    const auto file = kernel_files().find(path);
    if (file == kernel_files().end()) {
        fail(ErrorCode::compile_failure, "there is no kernel file ", path);
    }
    constexpr std::string_view directive = "\n#include \"";
    std::string_view rest = file->second;
    for (auto at = rest.find(directive); at != std::string_view::npos; at = rest.find(directive)) {
        source += rest.substr(0, at + 1);
        rest.remove_prefix(at + directive.size());
        const std::size_t quote = rest.find('"');
        append_file(source, rest.substr(0, quote));
        rest.remove_prefix(quote + 1);
    }
    source += rest;
}

Constants device_constants(const KernelSpec &spec, const Capabilities &capabilities) {
    const Signature signature = signature_of(spec, capabilities);
    Constants constants;
    constants.set_word("KERNEL_NAME", signature.name)
        .set("THREADS", spec.threads)
        .set("ARGS_SPILLED", signature.spilled)
        .set("SHARED_LIMIT", capabilities.shared_bytes)
        .set("SUBGROUP_SIZE", capabilities.subgroup_size)
        .set("HAS_HALF2", capabilities.half2)
        .set("HAS_ORDERING", capabilities.workgroup_ordering)
        .set("HAS_DEPENDENT_LAUNCH", capabilities.dependent_launch)
        .set("PTX", capabilities.ptx)
        .set("TILE_REGISTERS", capabilities.tile_registers)
        .set_optional("TILE", spec.tile_type);
    if (spec.tile_type) {
        const MatrixShape shape =
            spec.tile_type == DType::f16 ? capabilities.matrix_f16 : capabilities.matrix_bf16;
        constants.set("MATRIX_M", shape.m).set("MATRIX_N", shape.n).set("MATRIX_K", shape.k);
    }
    return constants;
}

} // namespace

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

bool KernelSpec::has(const BufferField &buffer) const {
    return std::string_view(buffer.when) == "ALWAYS" || constants.all().at(buffer.when) != "0";
}

Signature signature_of(const KernelSpec &spec, const Capabilities &capabilities) {
    Signature signature{.name = "trefoil_" + spec.file.substr(0, spec.file.rfind('.')),
                        .threads = spec.threads,
                        .subgroup_size = capabilities.subgroup_size};
    std::ranges::replace(signature.name, '/', '_');
    for (const BufferField &buffer : spec.buffers) {
        signature.buffers += spec.has(buffer) ? 1 : 0;
    }
    for (const ValueField &value : spec.values) {
        signature.value_bytes += 4 * std::max(value.count, 1);
    }
    signature.spilled = 8 + 8 * signature.buffers + signature.value_bytes > capabilities.argument_bytes;
    return signature;
}

std::string source_of(const KernelSpec &spec, Api api, const Capabilities &capabilities) {
    std::string source;
    for (const Constants &constants : {device_constants(spec, capabilities), spec.constants}) {
        for (const auto &[name, value] : constants.all()) {
            source += text("#define ", name, " ", value, "\n");
        }
    }
    source += "#define ARG_BUFFERS(EACH)";
    for (const BufferField &buffer : spec.buffers) {
        source += spec.has(buffer) ? text(" EACH(", buffer.name, ")") : "";
    }
    source += "\n#define ARG_VALUES";
    for (const ValueField &value : spec.values) {
        source +=
            text(" ", value.type, " ", value.name, value.count > 0 ? text("[", value.count, "]") : "", ";");
    }
    source += "\n";
    append_file(source, "dialect/types.h");
    append_file(source, text("dialect/", name_of(api), ".h"));
    append_file(source, "dialect/floats.h");
    append_file(source, spec.file);
    return source;
}

} // namespace trefoil::detail
