// Tools turn the library's error values into exceptions, and those into exit codes.
#pragma once

#include <format>
#include <functional>
#include <stdexcept>

#include "trefoil/error.h"

namespace trefoil::tools {

inline constexpr int exit_mismatch = 1;
inline constexpr int exit_bad_input = 2;
inline constexpr int exit_device_failure = 3;

/// The user's input is at fault.
struct BadInput : std::runtime_error {
    template <class... Args>
    explicit BadInput(std::format_string<Args...> format, Args &&...args)
        : std::runtime_error(std::format(format, std::forward<Args>(args)...)) {}
};

template <class T> T must(Result<T> result) {
    if (!result) {
        const Error &error = result.error();
        if (error.code == ErrorCode::compile_failure || error.code == ErrorCode::device_lost) {
            throw std::runtime_error(error.message);
        }
        throw BadInput("{}{}", error.message,
                       error.code == ErrorCode::out_of_memory ? " (out of memory)" : "");
    }
    if constexpr (!std::is_void_v<T>) {
        return std::move(*result);
    }
}

/// Runs a tool's main function. A failure is printed after the tool's name.
int run_tool(const char *name, const std::function<int()> &body);

} // namespace trefoil::tools
