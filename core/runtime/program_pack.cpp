// A pack is the magic, a version, its fields, and the XXH3 hash of all that. In version 1 a field is a size
// and so many bytes; first comes the target, and then each program's key and binary. Numbers are u64,
// little-endian.
#include "runtime/program_pack.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "runtime/failure.h"

namespace trefoil::detail {
namespace {

using Bytes = std::span<const std::byte>;

static_assert(std::endian::native == std::endian::little);
constexpr auto magic = std::bit_cast<uint64_t>(std::array{'T', 'R', 'E', 'F', 'P', 'A', 'C', 'K'});
constexpr uint64_t pack_version = 1;

class Reader {
  public:
    Reader(Bytes bytes, const std::string &name) : rest_(bytes), name_(name) {}

    uint64_t number() {
        uint64_t value = 0;
        std::memcpy(&value, take(sizeof value).data(), sizeof value);
        return value;
    }
    Bytes field() { return take(number()); }
    std::string words() {
        const Bytes bytes = field();
        return {reinterpret_cast<const char *>(bytes.data()), bytes.size()};
    }
    [[nodiscard]] std::size_t left() const { return rest_.size(); }

  private:
    Bytes take(uint64_t count) {
        require(count <= rest_.size(), name_, " is cut short");
        const Bytes taken = rest_.first(count);
        rest_ = rest_.subspan(count);
        return taken;
    }

    Bytes rest_;
    const std::string &name_;
};

} // namespace

std::vector<std::byte> write_pack(const std::string &target, const Binaries &binaries) {
    std::vector<std::byte> pack;
    const auto number = [&](uint64_t value) {
        std::ranges::copy(std::as_bytes(std::span(&value, 1)), std::back_inserter(pack));
    };
    const auto field = [&](const auto &contents) {
        number(contents.size());
        std::ranges::copy(std::as_bytes(std::span(contents)), std::back_inserter(pack));
    };
    number(magic);
    number(pack_version);
    field(target);
    for (const auto &[key, binary] : binaries) {
        field(key);
        field(binary);
    }
    number(XXH3_64bits(pack.data(), pack.size()));
    return pack;
}

Binaries read_pack(Bytes pack, const std::string &target, const std::string &name) {
    Reader head(pack, name);
    require(head.number() == magic, name, " is no kernel pack");
    const uint64_t version = head.number();
    const Bytes body = pack.first(pack.size() - sizeof(uint64_t));
    require(Reader(pack.last(sizeof(uint64_t)), name).number() == XXH3_64bits(body.data(), body.size()), name,
            " is damaged or cut short");

    Reader fields(body, name);
    fields.number();
    fields.number();
    Binaries binaries;
    if (version == pack_version && fields.words() == target) {
        while (fields.left() > 0) {
            const std::string key = fields.words();
            const Bytes binary = fields.field();
            binaries[key].assign(binary.begin(), binary.end());
        }
    }
    return binaries;
}

} // namespace trefoil::detail
