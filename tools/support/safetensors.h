#pragma once

#include <filesystem>
#include <map>

#include "support/array.h"

namespace trefoil::tools {

/// Reads the header at once and each tensor when asked, so a tensor that is never used may have any type.
class Safetensors {
  public:
    explicit Safetensors(std::filesystem::path path);

    [[nodiscard]] const std::filesystem::path &path() const { return path_; }
    [[nodiscard]] bool contains(const std::string &name) const { return entries_.contains(name); }
    [[nodiscard]] std::vector<std::string> names() const;
    [[nodiscard]] Array read(const std::string &name) const;

  private:
    struct Entry {
        std::string dtype;
        Shape shape;
        uint64_t begin = 0;
        uint64_t end = 0;
    };

    std::filesystem::path path_;
    std::map<std::string, Entry> entries_;
};

void write_safetensors(const std::filesystem::path &path, const std::map<std::string, Array> &tensors);

} // namespace trefoil::tools
