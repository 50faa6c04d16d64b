#pragma once

#include <expected>
#include <string>

namespace trefoil {

enum class ErrorCode {
    invalid_argument, ///< The call makes no sense. Nothing was encoded.
    unsupported,      ///< The call makes sense, but this device or library cannot do it.
    out_of_memory,
    compile_failure,
    device_lost, ///< The driver failed. Destroy the device's objects and open it again.
};

/// The message names the op, the field and the value at fault.
struct Error {
    ErrorCode code;
    std::string message;
};

/// Every call that can fail returns one of these. The library never aborts, prints or throws.
template <class T> using Result = std::expected<T, Error>;
using Status = Result<void>;

} // namespace trefoil
