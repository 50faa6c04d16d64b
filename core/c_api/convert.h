// Between the C++ types and those that stand for them in trefoil_c.h. The C++ type decides how.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <ranges>
#include <vector>

#include "runtime/failure.h"
#include "trefoil/tensor.h"
#include "trefoil/trefoil_c.h"

namespace trefoil::c_api {

using detail::require;
using detail::text;

// The generated code specialises these two for each struct and each enum.
template <class T> struct Fields;

struct EnumInfo {
    const char *name = nullptr;
    uint32_t count = 0;
};
template <class T> constexpr EnumInfo enum_info{};

template <class T>
concept Struct = requires { sizeof(Fields<T>); };
template <class T>
concept String = std::is_same_v<T, std::string> || std::is_same_v<T, std::string_view>;
template <class T>
concept Optional = std::is_same_v<T, std::optional<typename T::value_type>>;
template <class T>
concept Bytes = std::is_same_v<typename T::value_type, std::byte>;

/// Where a value lies within a call's arguments. It costs no string unless the value is refused.
struct Path {
    const char *name = nullptr; ///< Null for an item of a list.
    const Path *parent = nullptr;
    std::size_t index = 0;
};

inline std::ostream &operator<<(std::ostream &stream, const Path &path) {
    std::string spelled;
    for (const Path *step = &path; step != nullptr; step = step->parent) {
        spelled.insert(0, step->name == nullptr ? text('[', step->index, ']')
                                                : text(step->parent == nullptr ? "" : ".", step->name));
    }
    return stream << spelled;
}

/// Values past the rank are dropped: C leaves anything there, and Dims compares them.
inline void from_c(const trefoil_dims &c, Dims &cpp, const Path &path) {
    require(c.rank >= 0 && c.rank <= max_rank, path, ".rank is ", c.rank, ", outside 0..", max_rank);
    cpp = Dims(std::span(c.values, c.rank));
}

/// Refuses what the C++ type cannot hold. Spans and string views go on pointing into the caller's memory.
template <class C, class T> void from_c(const C &c, T &cpp, const Path &path) {
    if constexpr (std::is_enum_v<T>) {
        require(c < enum_info<T>.count, path, " is ", c, ", which is not a ", enum_info<T>.name);
        cpp = static_cast<T>(c);
    } else if constexpr (std::is_pointer_v<T>) {
        cpp = reinterpret_cast<T>(c);
    } else if constexpr (std::is_arithmetic_v<T>) {
        cpp = c;
    } else if constexpr (String<T>) {
        cpp = c == nullptr ? "" : c;
    } else if constexpr (Optional<T>) {
        if (c.set) {
            from_c(c.value, cpp.emplace(), path);
        } else {
            cpp.reset();
        }
    } else if constexpr (Struct<T>) {
        Fields<T>::each(
            c, cpp, [&](const char *name, const auto &from, auto &to) { from_c(from, to, {name, &path}); });
    } else if constexpr (std::is_array_v<C>) {
        for (std::size_t i = 0; i < cpp.size(); i++) {
            from_c(c[i], cpp[i], {nullptr, &path, i});
        }
    } else {
        require(c.data != nullptr || c.size == 0, path, ".data is null, but its size is ", c.size);
        require(c.size <= PTRDIFF_MAX / sizeof(typename T::value_type), path, ".size is ", c.size,
                ", more than memory holds");
        if constexpr (Bytes<T>) {
            auto *const first = static_cast<
                std::conditional_t<std::is_same_v<C, trefoil_bytes>, const std::byte, std::byte> *>(c.data);
            cpp = T(first, first + c.size);
        } else {
            cpp.resize(c.size);
            for (std::size_t i = 0; i < c.size; i++) {
                from_c(c.data[i], cpp[i], {nullptr, &path, i});
            }
        }
    }
}

/// The C form of the items of lists.
using Items = std::vector<std::shared_ptr<void>>;

/// Strings and bytes point into `cpp`, and other lists into `items`.
template <class T, class C> void to_c(const T &cpp, C &c, Items &items) {
    if constexpr (std::is_enum_v<T> || std::is_arithmetic_v<T>) {
        c = static_cast<C>(cpp);
    } else if constexpr (std::is_pointer_v<T>) {
        c = reinterpret_cast<C>(cpp);
    } else if constexpr (String<T>) {
        c = cpp.empty() ? "" : cpp.data(); // The views that the library returns are of whole literals.
    } else if constexpr (Optional<T>) {
        c.set = cpp.has_value();
        if (cpp) {
            to_c(*cpp, c.value, items);
        }
    } else if constexpr (Struct<T>) {
        Fields<T>::each(c, cpp, [&](const char *, auto &to, const auto &from) { to_c(from, to, items); });
    } else if constexpr (std::is_array_v<C>) {
        for (std::size_t i = 0; i < cpp.size(); i++) {
            to_c(cpp[i], c[i], items);
        }
    } else if constexpr (Bytes<T>) {
        c = {cpp.data(), cpp.size()};
    } else if (!cpp.empty()) {
        const auto list = std::make_shared<std::remove_cvref_t<decltype(*c.data)>[]>(cpp.size());
        items.push_back(list);
        for (std::size_t i = 0; i < cpp.size(); i++) {
            to_c(cpp[i], list.get()[i], items);
        }
        c = {list.get(), cpp.size()};
    }
}

/// A C++ value with its C form, which comes first so that the two have one address.
template <class C, class T> struct Mirrored {
    explicit Mirrored(T value) : cpp(std::move(value)) { to_c(cpp, c, items); }
    Mirrored(const Mirrored &) = delete;
    Mirrored &operator=(const Mirrored &) = delete;

    C c{};
    T cpp;
    Items items;
};

/// Strings and lists start empty, so the result points to nothing of the temporary's.
template <class C, class T> C defaults() { return Mirrored<C, T>({}).c; }

// The ways in which a parameter arrives.

template <class T, class C> T value_of(const C &c, const char *name) {
    T value{};
    from_c(c, value, {name});
    return value;
}

template <class T, class C> T &object_at(C *pointer, const char *name) {
    require(pointer != nullptr, name, " is null");
    return *reinterpret_cast<T *>(pointer);
}

template <class T, class C> T value_at(const C *c, const char *name) {
    return value_of<T>(object_at<const C>(c, name), name);
}

template <class T, class C> T value_or_default_at(const C *c, const char *name) {
    return c == nullptr ? T{} : value_of<T>(*c, name);
}

} // namespace trefoil::c_api
