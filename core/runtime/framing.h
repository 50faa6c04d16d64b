// The hashes and the framing of the bytes that the library hands out and reads back.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace trefoil::detail {

using Bytes = std::span<const std::byte>;

inline Bytes bytes_of(std::string_view words) { return std::as_bytes(std::span(words)); }
inline std::string words_in(Bytes bytes) {
    return {reinterpret_cast<const char *>(bytes.data()), bytes.size()};
}

/// A hash of 128 bits, as two hexadecimal numbers with a dash between them.
std::string digest(std::string_view words);

/// A kind of file.
struct Framing {
    [[nodiscard]] std::vector<std::byte> write(std::span<const Bytes> fields) const;
    /// Views into `file`, or nothing if it is whole but of another version. Refuses any other file, as
    /// `name`.
    [[nodiscard]] std::optional<std::vector<Bytes>> read(Bytes file, const std::string &name) const;

    std::string_view magic; ///< 8 letters.
    uint64_t version;       ///< Of what the fields mean.
    const char *kind;       ///< For messages.
};

} // namespace trefoil::detail
