#include "support/devices.h"

#include <algorithm>
#include <format>

#include "support/errors.h"
#include "support/keys.h"

namespace trefoil::tools {
namespace {

DeviceInfo parse_label(const std::string &label) {
    constexpr int max_devices = 100;
    for (const Api api : {Api::vulkan, Api::opencl, Api::cuda}) {
        for (int index = 0; index < max_devices; index++) {
            if (label == name_of(api) || label == std::format("{}{}", name_of(api), index)) {
                return {api, index};
            }
        }
    }
    throw BadInput(
        "unknown device {:?}; name one as vulkan, opencl or cuda, with an index after it if need be", label);
}

} // namespace

std::string label_of(const DeviceInfo &info) {
    return info.index == 0 ? std::string(name_of(info.api))
                           : std::format("{}{}", name_of(info.api), info.index);
}

Limits parse_limits(const std::string &words) {
    Keys keys("limits", words);
    const Limits limits{.max_threads = keys.size("max_threads", INT_MAX),
                        .shared_bytes = keys.size("shared_bytes", INT_MAX),
                        .argument_bytes = keys.size("argument_bytes", INT_MAX),
                        .max_allocation =
                            keys.has("max_allocation") ? keys.size("max_allocation") : UINT64_MAX,
                        .subgroups = keys.flag("subgroups", true),
                        .half2 = keys.flag("half2", true),
                        .dot4 = keys.flag("dot4", true),
                        .matrix = keys.flag("matrix", true),
                        .tile_registers = keys.flag("tile_registers", true),
                        .wgmma = keys.flag("wgmma", true),
                        .workgroup_ordering = keys.flag("workgroup_ordering", true),
                        .dependent_launch = keys.flag("dependent_launch", true)};
    keys.finish();
    return limits;
}

std::vector<Device> open_devices(const std::vector<std::string> &labels, const DeviceOptions &options,
                                 Unnamed unnamed) {
    std::vector<DeviceInfo> wanted = labels.empty() ? list_devices() : std::vector<DeviceInfo>();
    if (unnamed == Unnamed::gpus_if_any && std::ranges::any_of(wanted, &DeviceInfo::is_gpu)) {
        std::erase_if(wanted, [](const DeviceInfo &info) { return !info.is_gpu; });
    }
    for (const std::string &label : labels) {
        wanted.push_back(parse_label(label));
    }
    if (wanted.empty()) {
        throw BadInput("no device was found; --device vulkan, opencl or cuda tells why for that API");
    }
    std::vector<Device> devices;
    devices.reserve(wanted.size());
    for (const DeviceInfo &info : wanted) {
        devices.push_back(must(Device::open(info.api, info.index, options)));
    }
    return devices;
}

} // namespace trefoil::tools
