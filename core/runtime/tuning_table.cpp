// In version 1 each measurement is three fields: the key, the size as an i64, and the variant's name.
#include "runtime/tuning_table.h"

#include <cstring>

#include "runtime/failure.h"

namespace trefoil::detail {
namespace {

constexpr Framing framing{"TREFTUNE", 1, "tuning table"};

} // namespace

std::vector<std::byte> write_tuning(const TuningTable &table) {
    std::vector<Bytes> fields;
    for (const auto &[key, measurements] : table) {
        for (const auto &[size, variant] : measurements) {
            fields.push_back(bytes_of(key));
            fields.push_back(std::as_bytes(std::span(&size, 1)));
            fields.push_back(bytes_of(variant));
        }
    }
    return framing.write(fields);
}

std::optional<TuningTable> read_tuning(Bytes bytes, const std::string &name) {
    const auto fields = bytes.empty() ? std::vector<Bytes>() : framing.read(bytes, name);
    if (!fields) {
        return std::nullopt;
    }
    require(fields->size() % 3 == 0, name, " is cut short");
    TuningTable table;
    for (auto field = fields->begin(); field != fields->end(); field += 3) {
        int64_t size = 0;
        if (field[1].size() == sizeof size) {
            std::memcpy(&size, field[1].data(), sizeof size);
        }
        require(size > 0, name, " is damaged: it has an entry without a positive size");
        table[words_in(field[0])][size] = words_in(field[2]);
    }
    return table;
}

} // namespace trefoil::detail
