// Inside the module errors are thrown. They end at ggml's entry points.
#pragma once

#include <stdexcept>

#include "trefoil/error.h"

namespace trefoil::ggml {

struct Failure : std::runtime_error {
    explicit Failure(const Error &error) : std::runtime_error(error.message), code(error.code) {}
    ErrorCode code;
};

template <class T> T must(Result<T> result) {
    if (!result) {
        throw Failure(result.error());
    }
    if constexpr (!std::is_void_v<T>) {
        return std::move(*result);
    }
}

/// Declines a node unless it has `what`.
inline void need(bool holds, const char *what) {
    if (!holds) {
        throw Failure({ErrorCode::unsupported, std::string("it needs ") + what});
    }
}

} // namespace trefoil::ggml
