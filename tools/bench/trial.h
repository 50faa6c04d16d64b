// One problem on one device. No time is taken of a result that is wrong.
#pragma once

#include "harness/compare.h"

namespace trefoil::tools {

struct Timing {
    std::string variant;
    double seconds = 0;
};

struct Trial {
    /// Whether the rig's outputs are the references'. Prints what is wrong, if anything is.
    [[nodiscard]] bool check(Rig &rig, const std::string &variant) const;
    /// The device's time for one launch; nothing if its result is wrong. With an empty name the library
    /// chooses the variant.
    [[nodiscard]] std::optional<Timing> time(const std::string &variant) const;

    const Case &problem;
    const std::vector<Reference> &references;
    const Device &device;
};

} // namespace trefoil::tools
