// What encode costs the thread that calls it.
#pragma once

#include "bench/trial.h"

namespace trefoil::tools {

/// In CPU seconds, for one call.
struct HostCost {
    std::string variant;
    int launches = 0;
    double all = 0;
    double library = 0; ///< With a queue that does nothing: checks, planning, arguments and hazards.
};

/// Nothing if the result is wrong.
std::optional<HostCost> host_cost(const Trial &trial, const std::string &variant);

} // namespace trefoil::tools
