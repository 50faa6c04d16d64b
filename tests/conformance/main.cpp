// One suite for every backend: --api chooses the device. A missing device fails, unless --optional is given.
#include <cstring>
#include <fstream>
#include <print>
#include <sstream>

#include <catch2/catch_session.hpp>

#include "conformance/support.h"
#include "support/devices.h"

namespace trefoil::tests {
namespace {

constexpr int exit_skipped = 77;

const Device *chosen = nullptr;

/// The loader skips a layer that it cannot load, and the tests would then pass unvalidated.
bool layers_loaded() {
    const char *wanted = std::getenv("VK_INSTANCE_LAYERS");
    std::ostringstream mapped;
    mapped << std::ifstream("/proc/self/maps").rdbuf();
    return wanted == nullptr || std::strstr(wanted, "KHRONOS_validation") == nullptr ||
           mapped.str().contains("VkLayer_khronos_validation");
}

int run(int argc, char **argv) {
    Catch::Session session;
    std::string api;
    std::string limits;
    bool optional = false;
    using Catch::Clara::Opt;
    session.cli(session.cli() | Opt(api, "vulkan|opencl|cuda")["--api"]("the device to test") |
                Opt(limits, "key=value ...")["--limits"]("capabilities to switch off or lower") |
                Opt(optional)["--optional"]("skip if there is no such device"));
    if (const int error = session.applyCommandLine(argc, argv); error != 0) {
        return error;
    }
    const Catch::ConfigData &config = session.configData();
    if (config.showHelp || config.listTests || config.listTags) {
        return session.run();
    }
    const auto found = list_devices();
    if (optional && !std::ranges::contains(found, api, tools::label_of)) {
        std::println("skipped: no {} device", api);
        return exit_skipped;
    }
    const std::vector<Device> devices = tools::open_devices({api}, {.limits = tools::parse_limits(limits)});
    chosen = devices.data();
    std::println("{} ({})", chosen->info().name, chosen->info().driver);
    if (chosen->info().api == Api::vulkan && !layers_loaded()) {
        throw std::runtime_error("VK_INSTANCE_LAYERS names the validation layer, but it was not loaded");
    }
    const int result = session.run();
    chosen = nullptr;
    return result;
}

} // namespace

const Device &device() { return *chosen; }

Device open_again(const DeviceOptions &options) {
    return must(Device::open(chosen->info().api, chosen->info().index, options));
}

} // namespace trefoil::tests

int main(int argc, char **argv) {
    return trefoil::tools::run_tool("trefoil-conformance", [&] { return trefoil::tests::run(argc, argv); });
}
