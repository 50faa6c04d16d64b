// Whether a linear's time rises smoothly with its rows.
#pragma once

#include <nlohmann/json.hpp>

#include "harness/case.h"

namespace trefoil::tools {

/// Times the first rows of a problem, on both sides of each count where a kernel could change. The worst step
/// is the largest t(b) / (t(a) * b / a) for a < b. `checks` is called once all rows are computed, and may end
/// it.
std::optional<nlohmann::ordered_json> time_steps(const Case &problem, Rig &rig,
                                                 const std::function<bool()> &checks);

} // namespace trefoil::tools
