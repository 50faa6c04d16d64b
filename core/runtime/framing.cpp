// A file is the magic, a version, its fields, and the XXH3 hash of all that. A field is a size and so many
// bytes. Numbers are u64, little-endian.
#include "runtime/framing.h"

#include <algorithm>
#include <bit>
#include <cstring>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "runtime/failure.h"

namespace trefoil::detail {
namespace {

static_assert(std::endian::native == std::endian::little);

class Reader {
  public:
    Reader(Bytes bytes, const std::string &name) : rest_(bytes), name_(name) {}

    Bytes take(uint64_t count) {
        require(count <= rest_.size(), name_, " is cut short");
        const Bytes taken = rest_.first(count);
        rest_ = rest_.subspan(count);
        return taken;
    }
    uint64_t number() {
        uint64_t value = 0;
        std::memcpy(&value, take(sizeof value).data(), sizeof value);
        return value;
    }
    [[nodiscard]] std::size_t left() const { return rest_.size(); }

  private:
    Bytes rest_;
    const std::string &name_;
};

} // namespace

std::string digest(std::string_view words) {
    const XXH128_hash_t hash = XXH3_128bits(words.data(), words.size());
    return text(&std::hex, hash.high64, "-", hash.low64);
}

std::vector<std::byte> Framing::write(std::span<const Bytes> fields) const {
    std::vector<std::byte> file;
    const auto append = [&](Bytes bytes) { file.append_range(bytes); };
    const auto number = [&](uint64_t value) { append(std::as_bytes(std::span(&value, 1))); };
    append(bytes_of(magic));
    number(version);
    for (const Bytes field : fields) {
        number(field.size());
        append(field);
    }
    number(XXH3_64bits(file.data(), file.size()));
    return file;
}

std::optional<std::vector<Bytes>> Framing::read(Bytes file, const std::string &name) const {
    Reader head(file, name);
    require(words_in(head.take(magic.size())) == magic, name, " is no ", kind);
    const uint64_t found_version = head.number();
    const Bytes body = file.first(file.size() - sizeof(uint64_t));
    require(Reader(file.last(sizeof(uint64_t)), name).number() == XXH3_64bits(body.data(), body.size()), name,
            " is damaged or cut short");
    if (found_version != version) {
        return std::nullopt;
    }
    Reader rest(body, name);
    rest.take(file.size() - head.left());
    std::vector<Bytes> fields;
    while (rest.left() > 0) {
        fields.push_back(rest.take(rest.number()));
    }
    return fields;
}

} // namespace trefoil::detail
