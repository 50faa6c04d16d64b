// A kernel as a planner asks for it, and its source as a compiler gets it.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/view.h"

namespace trefoil::detail {

/// `read_early` marks a buffer that a kernel reads before it waits for the previous launch.
enum class Use { read, read_early, write };

/// The macros that a kernel is compiled with.
class Constants {
  public:
    Constants &set(const std::string &name, int64_t value);
    Constants &set(const std::string &name, DType dtype);
    Constants &set_float(const std::string &name, float value);
    Constants &set_word(const std::string &name, std::string word);
    /// HAS_<name>, and <name>_TYPE if it is there.
    Constants &set_optional(const std::string &name, std::optional<DType> dtype);

    /// These, and over them `others`.
    [[nodiscard]] Constants with(const Constants &others) const;

    bool operator==(const Constants &) const = default;
    [[nodiscard]] const std::map<std::string, std::string> &all() const { return values_; }

  private:
    std::map<std::string, std::string> values_;
};

struct BufferField {
    const char *name;
    const char *when; ///< "ALWAYS", or the constant that says whether the kernel has this argument.
};

struct ValueField {
    const char *type;
    const char *name;
    int count; ///< 0 for a scalar.
    const char *when = "ALWAYS";
};

struct KernelSpec {
    std::string file; ///< Under kernels/.
    int threads = 0;  ///< Whole subgroups.
    Constants constants;
    std::vector<BufferField> buffers;
    std::vector<ValueField> values;
    std::optional<DType> tile_type; ///< The operand type, if it uses the matrix unit.

    int groups_per_unit =
        1; ///< That should fit on a compute unit. Where it can, the compiler bounds registers by it.
    bool spreads = false; ///< Its workgroups take equally long, so they should load all units alike.
    int tensor_maps = 0;  ///< As in Signature.

    /// Where `file` includes "instance 0" and so on, it gets this file, compiled with those constants too.
    std::string instance_file;
    std::vector<Constants> instances;

    /// For the `when` of a field.
    [[nodiscard]] bool has(std::string_view when) const;
    /// The number of the instance with these constants, which is added if it is new.
    int64_t instance_with(const Constants &wanted);
};

Signature signature_of(const KernelSpec &spec, const Capabilities &capabilities);

/// Constants, argument lists, the API's prelude and the kernel, with every #include resolved.
std::string source_of(const KernelSpec &spec, Api api, const Capabilities &capabilities);

/// The text of every file under kernels/, by its path there. The build generates it.
const std::map<std::string_view, std::string_view> &kernel_files();

template <class Args> KernelSpec kernel(std::string file, int64_t threads, Constants constants) {
    return {std::move(file),       static_cast<int>(threads), std::move(constants),
            Args::buffer_fields(), Args::value_fields(),      std::nullopt};
}

} // namespace trefoil::detail

// TREFOIL_KERNEL_ARGS(Name, LIST) makes the struct that a planner fills for a launch. The kernel's `args`
// is declared from the same list, so the two cannot drift. LIST(BUFFER, VALUE, VALUES) has entries
//   BUFFER(name, use, when)   VALUE(int or float, name)   VALUES(name, count of ints[, when])
// NOLINTBEGIN(bugprone-macro-parentheses): the parameters are names.
#define TREFOIL_SKIP(...)
#define TREFOIL_BUFFER_MEMBER(name, use, when) Span name;
#define TREFOIL_BUFFER_FIELD(name, use, when) {#name, #when},
#define TREFOIL_BUFFER_VISIT(name, use, when) sink.buffer(name, Use::use);
#define TREFOIL_VALUE_MEMBER(type, name) host_##type name = 0;
#define TREFOIL_VALUE_FIELD(type, name) {#type, #name, 0},
#define TREFOIL_VALUE_VISIT(type, name) sink.value(name);
#define TREFOIL_VALUES_MEMBER(name, count, ...) std::array<int64_t, count> name{};
#define TREFOIL_VALUES_FIELD(name, count, ...) {"int", #name, count __VA_OPT__(, #__VA_ARGS__)},
#define TREFOIL_VALUES_VISIT(name, ...) sink.values(name);
#define TREFOIL_KERNEL_ARGS(Name, LIST)                                                                      \
    struct Name {                                                                                            \
        using host_int = int64_t;                                                                            \
        using host_float = float;                                                                            \
        LIST(TREFOIL_BUFFER_MEMBER, TREFOIL_VALUE_MEMBER, TREFOIL_VALUES_MEMBER)                             \
        static std::vector<BufferField> buffer_fields() {                                                    \
            return {LIST(TREFOIL_BUFFER_FIELD, TREFOIL_SKIP, TREFOIL_SKIP)};                                 \
        }                                                                                                    \
        static std::vector<ValueField> value_fields() {                                                      \
            return {LIST(TREFOIL_SKIP, TREFOIL_VALUE_FIELD, TREFOIL_VALUES_FIELD)};                          \
        }                                                                                                    \
        template <class Sink> void visit(Sink &sink) const {                                                 \
            LIST(TREFOIL_BUFFER_VISIT, TREFOIL_VALUE_VISIT, TREFOIL_VALUES_VISIT)                            \
        }                                                                                                    \
    }
// NOLINTEND(bugprone-macro-parentheses)
