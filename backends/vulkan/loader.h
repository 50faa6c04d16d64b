// Vulkan's entry points through volk, under names of our own so that an engine's volk does not clash.
#pragma once

#include "volk_names.h"

#include <volk.h>

#include "runtime/backend.h"
#include "trefoil/vulkan.h"

namespace trefoil::detail::vulkan {

using trefoil::vulkan::Instance;

inline void check(VkResult result, const char *call) {
    if (result < 0) {
        const bool memory = result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY;
        fail(memory ? ErrorCode::out_of_memory : ErrorCode::device_lost, call, " returned ",
             static_cast<int>(result));
    }
}

/// The library's own instance, made on first use. It is never destroyed: nothing touches a driver at exit.
const Instance &own_instance();

/// A function of an instance, which need not be the library's own.
#define TREFOIL_FUNCTION_OF(instance, function)                                                              \
    reinterpret_cast<PFN_##function>((instance).lookup((instance).handle, #function))

VolkDeviceTable device_calls(const Instance &instance, VkDevice device);

/// The results of a vkEnumerate or vkGet function, given its leading arguments.
template <class Item, class Function, class... Args>
std::vector<Item> enumerate(const Item &blank, Function function, Args... args) {
    uint32_t count = 0;
    const auto query = [&](Item *items) {
        if constexpr (std::is_void_v<decltype(function(args..., &count, items))>) {
            function(args..., &count, items);
        } else {
            check(function(args..., &count, items), "a Vulkan query");
        }
    };
    query(nullptr);
    std::vector<Item> items(count, blank);
    query(items.data());
    items.resize(count);
    return items;
}

} // namespace trefoil::detail::vulkan
