#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

namespace trefoil::tools {

/// Wall time since it was made.
struct Stopwatch {
    [[nodiscard]] double seconds() const {
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    }

    std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();
};

inline double median(std::vector<double> values) {
    std::ranges::sort(values);
    return values.at(values.size() / 2);
}

} // namespace trefoil::tools
