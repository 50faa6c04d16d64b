// A device that plans and encodes like a real one, with no driver behind it: nothing is compiled or run, and
// its memory reads as zeros.
#pragma once

#include <functional>

#include "trefoil/device.h"

namespace trefoil::tools {

struct IdleLaunch {
    std::string_view source;   ///< Of its kernel.
    bool starts_early = false; ///< Before the previous launch has ended.
};

struct IdleDevice {
    DeviceInfo info;
    Capabilities capabilities;
    std::function<void(IdleLaunch)> on_launch; ///< Optional.

    [[nodiscard]] Device open(std::span<const std::byte> tuning = {},
                              const std::string &cache_dir = "") const;
};

} // namespace trefoil::tools
