// Seeded values that are the same with every standard library, which its distributions are not.
#pragma once

#include <random>
#include <string>
#include <vector>

namespace trefoil::tools {

using Random = std::mt19937_64;

/// An engine of its own for each named tensor.
inline Random seeded(uint64_t seed, const std::string &name) {
    std::vector<uint64_t> words(name.begin(), name.end());
    words.push_back(seed);
    std::seed_seq sequence(words.begin(), words.end());
    return Random(sequence);
}

inline double draw_between(Random &random, double low, double high) {
    return low + (high - low) * static_cast<double>(random() >> 11) * 0x1p-53;
}

} // namespace trefoil::tools
