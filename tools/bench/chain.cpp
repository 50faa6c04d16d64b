#include "bench/chain.h"

#include <cmath>

#include "support/errors.h"
#include "support/statistics.h"

namespace trefoil::tools {
namespace {

constexpr double rotated_bytes = 768e6; ///< A GPU's cache keeps a share even of what does not fit in it.
constexpr double max_copies = 48;
constexpr double max_launches = 1000;
constexpr double max_seconds = 2;

} // namespace

std::size_t copies_for(const DeviceInfo &device, double bytes) {
    return device.is_gpu
               ? static_cast<std::size_t>(std::min(std::ceil(rotated_bytes / (bytes + 1)), max_copies))
               : 1;
}

Chain chain_for(const ChainMaker &make, std::size_t copies, const Effort &effort) {
    const Chain once = make(copies);
    const double round = std::min(once(), once());
    const auto rounds = static_cast<std::size_t>(
        std::clamp(effort.chain_seconds / round, 1.0, max_launches / static_cast<double>(copies)));
    return [chain = rounds > 1 ? make(copies * rounds) : once,
            length = static_cast<double>(copies * rounds)] { return chain() / length; };
}

double time_chain(const ChainMaker &make, std::size_t copies, const Effort &effort) {
    const Chain chain = chain_for(make, copies, effort);
    for (const Stopwatch watch; watch.seconds() < effort.warm_up_seconds;) {
        chain();
    }
    std::vector<double> times;
    for (const Stopwatch watch;
         times.size() < 3 || (times.size() < effort.samples && watch.seconds() < max_seconds);) {
        times.push_back(chain());
    }
    return median(times);
}

ChainMaker recorded(Stream &stream, std::function<void(std::size_t)> encode) {
    return [&stream, encode = std::move(encode)](std::size_t length) {
        must(stream.begin_recording());
        for (std::size_t i = 0; i < length; i++) {
            encode(i);
        }
        return [&stream, recording = std::make_shared<Recording>(must(stream.end_recording()))] {
            must(stream.start_timer());
            must(stream.replay(*recording));
            return must(stream.stop_timer());
        };
    };
}

} // namespace trefoil::tools
