// Timing a chain of launches, each of which waits for the one before.
#pragma once

#include <functional>

#include "trefoil/stream.h"

namespace trefoil::tools {

/// Runs a chain, and returns its seconds.
using Chain = std::function<double()>;
/// Makes a chain of that many launches.
using ChainMaker = std::function<Chain(std::size_t length)>;

struct Effort {
    double chain_seconds = 0.005;
    double warm_up_seconds = 0.1; ///< An idle GPU takes a while to raise its clocks.
    std::size_t samples = 15;
};
inline constexpr Effort brief{0.001, 0, 5};

/// How many copies of inputs of that size should take turns, so that they miss a GPU's cache.
std::size_t copies_for(const DeviceInfo &device, double bytes);

/// A chain that goes through the copies a whole number of times, and returns the seconds of one launch.
Chain chain_for(const ChainMaker &make, std::size_t copies, const Effort &effort);

/// The median of what that chain returns.
double time_chain(const ChainMaker &make, std::size_t copies, const Effort &effort = {});

/// Chains that are recorded on a stream. `encode` gets a launch's place in its chain.
ChainMaker recorded(Stream &stream, std::function<void(std::size_t)> encode);

} // namespace trefoil::tools
