// One call from C: its result or its error is handed over, and no exception gets out.
#pragma once

#include "c_api/convert.h"

namespace trefoil::c_api {

/// What lies just before each object that trefoil_free takes.
struct alignas(std::max_align_t) Prefix {
    void (*destroy)(void *object);
};

/// A prefix, and that many bytes after it.
std::unique_ptr<Prefix[]> block_for(std::size_t bytes, Prefix prefix);

/// A T that the caller owns, under the name of the C type.
template <class C, class T, class... Args> C *hand_over(Args &&...args) {
    auto block = block_for(sizeof(T), {[](void *object) { std::destroy_at(static_cast<T *>(object)); }});
    new (&block[1]) T(std::forward<Args>(args)...);
    return reinterpret_cast<C *>(block.release() + 1);
}

char *hand_over(const std::string &text);

/// Runs `run(body)`, which may fail in its result or by an exception.
trefoil_error *error_of(const char *function, Status (*run)(void *body), void *body) noexcept;

/// May move from `value`.
template <class T, class C> void store(T &value, C &result) {
    using Target = std::remove_pointer_t<C>;
    if constexpr (std::is_same_v<T, std::string>) {
        result = hand_over(value);
    } else if constexpr (!std::is_pointer_v<C> || std::is_const_v<Target>) {
        Items none;
        result = {};
        to_c(value, result, none);
    } else if constexpr (Struct<T> || std::ranges::range<T>) {
        result = hand_over<Target, Mirrored<Target, T>>(std::move(value));
    } else {
        result = hand_over<Target, T>(std::move(value));
    }
}

template <class T> Result<T> as_result(T value) { return value; }
template <class T> Result<T> as_result(Result<T> result) { return result; }

/// The handlers are compiled once, and not into each of some 200 functions.
template <class Body> trefoil_error *call(const char *function, Body body) {
    return error_of(function, [](void *erased) { return (*static_cast<Body *>(erased))(); }, &body);
}

template <class C, class Body> trefoil_error *call(const char *function, C *result, Body body) {
    return call(function, [&] {
        C &target = object_at<C>(result, "result");
        if constexpr (std::is_pointer_v<C>) {
            target = nullptr;
        }
        return as_result(body()).transform([&](auto &&value) { store(value, target); });
    });
}

} // namespace trefoil::c_api
