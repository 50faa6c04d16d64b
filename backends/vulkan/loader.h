// Vulkan's entry points through volk, under names of our own so that an engine's volk does not clash.
#pragma once

#include "volk_names.h"

#include <volk.h>

#include "runtime/backend.h"

namespace trefoil::detail::vulkan {

inline void check(VkResult result, const char *call) {
    if (result < 0) {
        const bool memory = result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY;
        fail(memory ? ErrorCode::out_of_memory : ErrorCode::device_lost, call, " returned ",
             static_cast<int>(result));
    }
}

/// The process's one instance, made on first use. It is never destroyed: nothing touches a driver at exit.
VkInstance instance();

/// The results of a vkEnumerate or vkGet function, given its leading arguments.
template <class Item, class Function, class... Args>
std::vector<Item> enumerate(const Item &blank, Function function, Args... args) {
    uint32_t count = 0;
    function(args..., &count, nullptr);
    std::vector<Item> items(count, blank);
    function(args..., &count, items.data());
    items.resize(count);
    return items;
}

} // namespace trefoil::detail::vulkan
