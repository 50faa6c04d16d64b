// In version 1 the fields of a pack are the target, and then each program's key and binary.
#include "runtime/program_pack.h"

#include "runtime/failure.h"
#include "runtime/framing.h"

namespace trefoil::detail {
namespace {

constexpr Framing framing{"TREFPACK", 1, "kernel pack"};

} // namespace

std::vector<std::byte> write_pack(const std::string &target, const Binaries &binaries) {
    std::vector<Bytes> fields{bytes_of(target)};
    for (const auto &[key, binary] : binaries) {
        fields.push_back(bytes_of(key));
        fields.emplace_back(binary);
    }
    return framing.write(fields);
}

Binaries read_pack(Bytes pack, const std::string &target, const std::string &name) {
    const auto fields = framing.read(pack, name);
    require(!fields || fields->size() % 2 == 1, name, " is cut short");
    Binaries binaries;
    if (fields && words_in(fields->front()) == target) {
        for (auto field = fields->begin() + 1; field != fields->end(); field += 2) {
            binaries[words_in(field[0])].assign(field[1].begin(), field[1].end());
        }
    }
    return binaries;
}

} // namespace trefoil::detail
