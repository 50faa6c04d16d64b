// Choosing devices by name: `vulkan` is that API's first device, `vulkan1` its second.
#pragma once

#include "trefoil/device.h"

namespace trefoil::tools {

std::string label_of(const DeviceInfo &info);

/// Reads words such as "matrix=0 shared_bytes=16384", named after the fields of Limits.
Limits parse_limits(const std::string &words);

/// Which devices to use when none is named. A benchmark's sizes would keep a CPU busy for hours.
enum class Unnamed { all, gpus_if_any };

/// Throws BadInput if a named device is missing, or there is none.
std::vector<Device> open_devices(const std::vector<std::string> &labels, const DeviceOptions &options,
                                 Unnamed unnamed = Unnamed::all);

} // namespace trefoil::tools
