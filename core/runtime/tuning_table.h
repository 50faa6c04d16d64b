// The variants that were measured to be fastest, as bytes that an engine loads.
#pragma once

#include <map>

#include "runtime/framing.h"

namespace trefoil::detail {

/// Names of variants, by the size of the call that was measured. An empty name stands for the plan's choice.
using Measurements = std::map<int64_t, std::string>;
/// By a key that stands for the device, the library and the plan. So a table can serve several devices.
using TuningTable = std::map<std::string, Measurements>;

std::vector<std::byte> write_tuning(const TuningTable &table);

/// No bytes are an empty table. Gives nothing for another version of the format, and refuses a damaged table.
std::optional<TuningTable> read_tuning(Bytes bytes, const std::string &name);

} // namespace trefoil::detail
