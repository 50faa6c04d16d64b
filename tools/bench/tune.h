// Finding a problem's fastest variant, and keeping it in a tuning table.
#pragma once

#include "bench/trial.h"

namespace trefoil::tools {

struct Tuned {
    std::vector<Timing> timings;   ///< Of the variants whose results are right.
    std::string untuned;           ///< The library's choice.
    std::optional<Timing> entered; ///< Nothing if the table was left as it was.
    bool all_right = true;
};

/// Times each variant and enters the fastest in the table at `path`, which is made if it is missing. With a
/// name in `pinned`, it enters that variant whatever its time.
Tuned tune(const Trial &trial, const std::filesystem::path &path, const std::string &pinned);

} // namespace trefoil::tools
