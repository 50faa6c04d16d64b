// Kernel packs and tuning tables. Each input also gets a right hash, or it would never pass that check.
#include <cstdlib>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "runtime/failure.h"
#include "runtime/framing.h"
#include "runtime/program_pack.h"
#include "runtime/tuning_table.h"

namespace trefoil::detail {
namespace {

/// It is refused, or else what was read can be written and read again.
template <class Read, class Write> void round_trip(Bytes file, Read read, Write write) {
    const auto first = guarded("read", [&] { return read(file); });
    if (first ? read(write(*first)) != *first : first.error().code != ErrorCode::invalid_argument) {
        std::abort();
    }
}

void read_as_both(Bytes file) {
    round_trip(
        file, [](Bytes bytes) { return read_pack(bytes, "t", "it"); },
        [](const Binaries &binaries) { return write_pack("t", binaries); });
    round_trip(
        file, [](Bytes bytes) { return read_tuning(bytes, "it").value_or(TuningTable()); }, write_tuning);
}

} // namespace
} // namespace trefoil::detail

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, std::size_t size) {
    using namespace trefoil::detail;
    read_as_both(std::as_bytes(std::span(data, size)));
    for (const char *magic : {"TREFPACK", "TREFTUNE"}) {
        std::string file = magic + std::string(data, data + size);
        const uint64_t hash = XXH3_64bits(file.data(), file.size());
        read_as_both(bytes_of(file.append(reinterpret_cast<const char *>(&hash), sizeof hash)));
    }
    return 0;
}
