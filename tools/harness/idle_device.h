// A device that plans and encodes like a real one, with no driver behind it: nothing is compiled or run, and
// its memory reads as zeros.
#pragma once

#include <functional>

#include "trefoil/device.h"

namespace trefoil::tools {

struct IdleDevice {
    DeviceInfo info;
    Capabilities capabilities;
    /// If set, it gets the source of each kernel that is launched.
    std::function<void(const std::string &)> on_launch;

    [[nodiscard]] Device open(std::span<const std::byte> tuning = {}) const;
};

} // namespace trefoil::tools
