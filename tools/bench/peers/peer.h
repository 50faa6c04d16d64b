// Other libraries, timed on the same device and the same values.
#pragma once

#include "bench/chain.h"
#include "harness/case.h"

namespace trefoil::tools {

struct PeerTiming {
    std::string name;
    std::string version;
    double seconds = 0;
    Array result;
};

// Each is empty if its library has no backend for that device, or cannot run the product.
std::optional<PeerTiming> time_cublaslt(const DeviceInfo &device, const PlainProduct &product);
std::optional<PeerTiming> time_ggml(const DeviceInfo &device, const PlainProduct &product, double bytes);

} // namespace trefoil::tools
