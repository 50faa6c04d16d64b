#pragma once

#include <filesystem>
#include <fstream>
#include <functional>
#include <span>
#include <vector>

namespace trefoil::tools {

/// Throws BadInput, with the reason, unless `path` is a file that can be read.
std::ifstream open_input(const std::filesystem::path &path);
std::vector<std::byte> read_bytes(const std::filesystem::path &path);

/// Replaces `path` only once all of it has been written.
void write_file(const std::filesystem::path &path, const std::function<void(std::ostream &)> &write);
void write_bytes(const std::filesystem::path &path, std::span<const std::byte> bytes);

} // namespace trefoil::tools
