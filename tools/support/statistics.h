#pragma once

#include <algorithm>
#include <vector>

namespace trefoil::tools {

inline double median(std::vector<double> values) {
    std::ranges::sort(values);
    return values.at(values.size() / 2);
}

} // namespace trefoil::tools
