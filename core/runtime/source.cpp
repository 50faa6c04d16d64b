// Puts a kernel's source together from its files and constants.
#include <bit>
#include <set>
#include <sstream>

#include "runtime/kernel.h"

namespace trefoil::detail {
namespace {

std::string instance_text(const KernelSpec &spec, std::size_t index);

/// A kernel file, with the files that it includes in their places.
std::string file_text(const KernelSpec &spec, std::string_view path) { // NOLINT(misc-no-recursion)
    if (path.starts_with("instance ")) {
        const std::size_t index = path.back() - '0';
        return index < spec.instances.size() ? instance_text(spec, index) : "";
    }
    const auto file = kernel_files().find(path);
    if (file == kernel_files().end()) {
        fail(ErrorCode::compile_failure, "there is no kernel file ", path);
    }
    constexpr std::string_view directive = "\n#include \"";
    std::string source;
    std::string_view rest = file->second;
    for (auto at = rest.find(directive); at != std::string_view::npos; at = rest.find(directive)) {
        source += rest.substr(0, at + 1);
        rest.remove_prefix(at + directive.size());
        const std::size_t quote = rest.find('"');
        source += file_text(spec, rest.substr(0, quote));
        rest.remove_prefix(quote + 1);
    }
    return source += rest;
}

std::string definitions(const Constants &constants) {
    std::string source;
    for (const auto &[name, value] : constants.all()) {
        source += text("#define ", name, " ", value, "\n");
    }
    return source;
}

/// GLSL and OpenCL C have no namespaces. So an instance's functions and structs get its number after their
/// names, and its macros end with it.
std::string instance_text(const KernelSpec &spec, std::size_t index) { // NOLINT(misc-no-recursion)
    Constants own;
    for (const auto &[name, value] : spec.instances[index].all()) {
        if (!spec.constants.all().contains(name)) {
            own.set_word(name, value);
        }
    }
    const std::string body = definitions(own) + file_text(spec, spec.instance_file);

    Constants renamed;
    std::set<std::string> macros;
    const auto rename = [&](const std::string &name) {
        renamed.set_word(name, text(name, "_", index));
        macros.insert(name);
    };
    rename("instance");
    std::istringstream lines(body);
    for (std::string line; std::getline(lines, line);) {
        const auto word_at = [&](std::size_t at) {
            return line.substr(at, line.find_first_of(" ()", at) - at);
        };
        if (line.starts_with("FN ")) {
            rename(word_at(line.find(' ', 3) + 1));
        } else if (line.starts_with("STRUCT(")) {
            rename(word_at(7));
        } else if (line.starts_with("#define ")) {
            macros.insert(word_at(8));
        }
    }
    std::string source = definitions(renamed) + body;
    for (const std::string &name : macros) {
        source += text("#undef ", name, "\n");
    }
    return source;
}

Constants device_constants(const KernelSpec &spec, const Capabilities &capabilities) {
    const Signature signature = signature_of(spec, capabilities);
    Constants constants;
    constants.set_word("KERNEL_NAME", signature.name)
        .set("THREADS", spec.threads)
        .set("THREAD_MASK", std::bit_ceil(static_cast<unsigned>(spec.threads)) - 1)
        .set("GROUPS_PER_UNIT", spec.groups_per_unit)
        .set("INSTANCES", std::ssize(spec.instances))
        .set("ARGS_SPILLED", signature.spilled)
        .set("SHARED_LIMIT", capabilities.shared_bytes)
        .set("SUBGROUP_SIZE", capabilities.subgroup_size)
        .set("HAS_HALF2", capabilities.half2)
        .set("HAS_DOT4", capabilities.dot4)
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

std::string source_of(const KernelSpec &spec, Api api, const Capabilities &capabilities) {
    std::string source = definitions(device_constants(spec, capabilities)) + definitions(spec.constants);
    source += "#define ARG_BUFFERS(EACH)";
    for (const BufferField &buffer : spec.buffers) {
        source += spec.has(buffer.when) ? text(" EACH(", buffer.name, ")") : "";
    }
    source += "\n#define ARG_VALUES";
    for (const ValueField &value : spec.values) {
        if (spec.has(value.when)) {
            source += text(" ", value.type, " ", value.name,
                           value.count > 0 ? text("[", value.count, "]") : "", ";");
        }
    }
    source += "\n";
    for (const std::string &file : {text("dialect/types.h"), text("dialect/", name_of(api), ".h"),
                                    text("dialect/floats.h"), spec.file}) {
        source += file_text(spec, file);
    }
    return source;
}

} // namespace trefoil::detail
