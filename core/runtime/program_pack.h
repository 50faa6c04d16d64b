// Compiled programs as bytes that an engine ships.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

namespace trefoil::detail {

/// By their kernel's name and the hash of their source.
using Binaries = std::map<std::string, std::vector<std::byte>>;

std::vector<std::byte> write_pack(const std::string &target, const Binaries &binaries);

/// Empty if the pack is for another target or in another version of the format. Refuses a damaged one.
Binaries read_pack(std::span<const std::byte> pack, const std::string &target, const std::string &name);

} // namespace trefoil::detail
