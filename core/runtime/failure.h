// Inside the library a failure is an exception; `guarded` turns it into a value at the public boundary.
#pragma once

#include <exception>
#include <initializer_list>
#include <new>
#include <ostream>
#include <type_traits>

#include "trefoil/error.h"

namespace trefoil::detail {

struct Failure : std::exception {
    explicit Failure(Error error) : error(std::move(error)) {}
    [[nodiscard]] const char *what() const noexcept override { return error.message.c_str(); }

    Error error;
};

/// Refers to anything that a stream can print. With its type erased, all messages share one function.
struct TextPart {
    template <class Value>
    explicit TextPart(const Value &part)
        : value(&part),
          print([](std::ostream &stream, const void *at) { stream << *static_cast<const Value *>(at); }) {}
    explicit TextPart(const char *part)
        : value(part),
          print([](std::ostream &stream, const void *at) { stream << static_cast<const char *>(at); }) {}

    const void *value;
    void (*print)(std::ostream &, const void *);
};

std::string joined(std::initializer_list<TextPart> parts);
[[noreturn]] void fail_with(ErrorCode code, std::initializer_list<TextPart> parts);

template <class... Parts> std::string text(const Parts &...parts) { return joined({TextPart(parts)...}); }

template <class... Parts> [[noreturn]] void fail(ErrorCode code, const Parts &...parts) {
    fail_with(code, {TextPart(parts)...});
}

/// Refuses a bad argument. The message is only built on failure.
template <class... Parts> void require(bool condition, const Parts &...parts) {
    if (!condition) {
        fail(ErrorCode::invalid_argument, parts...);
    }
}

/// Runs `body`. A failure comes back as an error whose message starts with `context`.
template <class Body> auto guarded(const char *context, Body body) -> Result<decltype(body())> {
    try {
        if constexpr (std::is_void_v<decltype(body())>) {
            body();
            return {};
        } else {
            return body();
        }
    } catch (const Failure &failure) {
        return std::unexpected(Error{failure.error.code, text(context, ": ", failure.error.message)});
    } catch (const std::bad_alloc &) {
        return std::unexpected(Error{ErrorCode::out_of_memory, "host memory"});
    } catch (const std::exception &other) {
        return std::unexpected(Error{ErrorCode::device_lost, text(context, ": ", other.what())});
    }
}

} // namespace trefoil::detail
