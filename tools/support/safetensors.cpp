// The format: a little-endian u64, that many bytes of JSON, then the tensors' bytes.
#include "support/safetensors.h"

#include <nlohmann/json.hpp>

#include "support/errors.h"
#include "support/files.h"

namespace trefoil::tools {
namespace {

using nlohmann::json;

constexpr uint64_t max_header_bytes = 100'000'000; ///< The format's own limit.
constexpr std::array<std::string_view, 6> type_names{"F32", "F16", "BF16", "I32", "I64", "U8"}; ///< By DType.

std::vector<int64_t> sizes_of(const json &list) {
    std::vector<int64_t> sizes;
    for (const json &size : list.get_ref<const json::array_t &>()) {
        if (!size.is_number_unsigned() || size.get<uint64_t>() > INT64_MAX) {
            throw std::invalid_argument("a size or offset is not a whole number from 0 up");
        }
        sizes.push_back(size.get<int64_t>());
    }
    return sizes;
}

} // namespace

Safetensors::Safetensors(std::filesystem::path path) : path_(std::move(path)) {
    std::ifstream file = open_input(path_);
    const auto size = static_cast<uint64_t>(file.seekg(0, std::ios::end).tellg());
    uint64_t length = 0;
    file.seekg(0).read(reinterpret_cast<char *>(&length), sizeof length);
    if (!file || length > max_header_bytes || length > size - sizeof length) {
        throw BadInput("{} is not a safetensors file, or is cut short: it has no whole header",
                       path_.string());
    }
    std::string header(length, '\0');
    file.read(header.data(), static_cast<std::streamsize>(length));
    const uint64_t start = sizeof length + length;
    try {
        const json tensors = json::parse(header);
        for (const auto &[name, fields] : tensors.get_ref<const json::object_t &>()) {
            if (name != "__metadata__") {
                const auto offsets = sizes_of(fields.at("data_offsets"));
                entries_[name] = {fields.at("dtype"), sizes_of(fields.at("shape")), start + offsets.at(0),
                                  start + offsets.at(1)};
            }
        }
    } catch (const std::exception &error) {
        throw BadInput("{} has a damaged safetensors header: {}", path_.string(), error.what());
    }
    for (const auto &[name, entry] : entries_) {
        if (entry.begin > entry.end || entry.end > size) {
            throw BadInput("{} is cut short or damaged: tensor {} spans bytes {} to {} of {}", path_.string(),
                           name, entry.begin, entry.end, size);
        }
    }
}

std::vector<std::string> Safetensors::names() const {
    std::vector<std::string> list;
    list.reserve(entries_.size());
    for (const auto &[name, entry] : entries_) {
        list.push_back(name);
    }
    return list;
}

Array Safetensors::read(const std::string &name) const {
    if (!contains(name)) {
        throw BadInput("{} has no tensor {}", path_.string(), name);
    }
    const Entry &entry = entries_.at(name);
    const auto type = std::ranges::find(type_names, entry.dtype) - type_names.begin();
    if (type == std::ssize(type_names)) {
        throw BadInput("tensor {} in {} is {}; only F32, F16, BF16, I32, I64 and U8 are read", name,
                       path_.string(), entry.dtype);
    }
    const auto dtype = static_cast<DType>(type);
    if (count_of(entry.shape) * size_of(dtype) != entry.end - entry.begin) {
        throw BadInput("tensor {} in {} has {} bytes, which does not suit {} of shape {}", name,
                       path_.string(), entry.end - entry.begin, entry.dtype, to_text(entry.shape));
    }
    Array array(dtype, entry.shape);
    std::ifstream file = open_input(path_);
    file.seekg(static_cast<std::streamoff>(entry.begin));
    if (!file.read(reinterpret_cast<char *>(array.bytes.data()), std::ssize(array.bytes))) {
        throw BadInput("cannot read tensor {} from {}", name, path_.string());
    }
    return array;
}

void write_safetensors(const std::filesystem::path &path, const std::map<std::string, Array> &tensors) {
    json fields = json::object();
    std::size_t offset = 0;
    for (const auto &[name, array] : tensors) {
        fields[name] = {{"dtype", type_names.at(static_cast<std::size_t>(array.dtype))},
                        {"shape", array.shape},
                        {"data_offsets", {offset, offset + array.bytes.size()}}};
        offset += array.bytes.size();
    }
    std::string header = fields.dump();
    header.resize((header.size() + 7) / 8 * 8, ' ');
    const uint64_t length = header.size();
    write_file(path, [&](std::ostream &file) {
        file.write(reinterpret_cast<const char *>(&length), sizeof length) << header;
        for (const auto &[name, array] : tensors) {
            file.write(reinterpret_cast<const char *>(array.bytes.data()), std::ssize(array.bytes));
        }
    });
}

} // namespace trefoil::tools
