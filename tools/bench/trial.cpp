#include "bench/trial.h"

#include <print>

#include "bench/chain.h"
#include "support/devices.h"

namespace trefoil::tools {

bool Trial::check(Rig &rig, const std::string &variant) const {
    const auto outputs = rig.read_outputs();
    for (std::size_t i = 0; i < references.size(); i++) {
        const std::string &name = problem.outputs[i].name;
        if (const Comparison c = compare(outputs.at(name), references[i], problem.tolerance); !c.passed) {
            std::println(
                stderr,
                "trefoil-bench: {} is wrong on {} with {}, so it was not timed: {}{} is {} and should "
                "be {}",
                problem.problem, label_of(device.info()), variant, name, to_text(c.worst_index), c.worst_got,
                c.worst_expected);
            return false;
        }
    }
    return true;
}

std::optional<Timing> Trial::time(const std::string &variant) const {
    Rig rig(device, problem.placement);
    std::vector<Bound> copies{problem.bind(rig, variant)};
    copies[0].encode();
    if (!check(rig, copies[0].variant)) {
        return std::nullopt;
    }
    // They all write one output, so that each waits for the one before.
    while (copies.size() < copies_for(device.info(), problem.bytes)) {
        copies.push_back(problem.bind(rig, variant));
    }
    const auto encode = [&](std::size_t turn) { copies[turn % copies.size()].encode(); };
    return Timing{copies[0].variant, time_chain(recorded(rig.stream, encode), copies.size())};
}

} // namespace trefoil::tools
