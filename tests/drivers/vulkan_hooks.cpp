#include <cstring>

#include <vulkan/vulkan_core.h>

#include "drivers/injector.h"

namespace trefoil::tests {
namespace {

struct Driver {
    static bool succeeded(VkResult result) { return result >= 0; }

    template <class, class... Args> static VkResult refusal(ErrorCode fault, const Role &role, Args... args) {
        // The specification leaves a failed call's results undefined.
        const auto last = std::get<sizeof...(Args) - 1>(std::tie(args...));
        using Last = std::remove_pointer_t<decltype(last)>;
        if constexpr (std::is_pointer_v<Last> && !std::is_const_v<Last>) {
            if (role.objects > 0) {
                std::memset(static_cast<void *>(last), 0xa5, sizeof(void *));
            }
        }
        return fault == ErrorCode::device_lost ? VK_ERROR_DEVICE_LOST : VK_ERROR_OUT_OF_HOST_MEMORY;
    }
};

template <class Owner> struct Lookup {
    static void *wrap(void *function) {
        real = reinterpret_cast<PFN_vkVoidFunction (*)(Owner, const char *)>(function);
        return reinterpret_cast<void *>(call);
    }
    static PFN_vkVoidFunction call(Owner owner, const char *name) {
        return reinterpret_cast<PFN_vkVoidFunction>(
            hooked(name, reinterpret_cast<void *>(real(owner, name))));
    }

    static inline PFN_vkVoidFunction (*real)(Owner, const char *);
};

} // namespace

Hooks vulkan_hooks() {
    return {
        {"vkGetInstanceProcAddr", Lookup<VkInstance>::wrap},
        {"vkGetDeviceProcAddr", Lookup<VkDevice>::wrap},
        FAILS(vkCreateInstance),
        FAILS(vkEnumeratePhysicalDevices),
        FAILS(vkEnumerateDeviceExtensionProperties),
        FAILS(vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR),
        FAILS(vkAllocateCommandBuffers),
        FAILS(vkResetCommandPool),
        FAILS(vkBeginCommandBuffer),
        FAILS(vkEndCommandBuffer),
        FAILS(vkQueueSubmit),
        FAILS(vkGetFenceStatus),
        FAILS(vkResetFences),
        FAILS(vkGetQueryPoolResults),
        FAILS(vkBindBufferMemory),
        FAILS(vkBindBufferMemory2),
        FAILS(vkMapMemory),
        WAITS(vkWaitForFences),
        MAKES(vkCreateDevice, "device"),
        DESTROYS(vkDestroyDevice, "device"),
        MAKES(vkAllocateMemory, "memory"),
        DESTROYS(vkFreeMemory, "memory"),
        MAKES(vkCreateBuffer, "buffer"),
        DESTROYS(vkDestroyBuffer, "buffer"),
        MAKES(vkCreateShaderModule, "module"),
        DESTROYS(vkDestroyShaderModule, "module"),
        MAKES(vkCreatePipelineLayout, "layout"),
        DESTROYS(vkDestroyPipelineLayout, "layout"),
        MAKES(vkCreateComputePipelines, "pipeline"),
        DESTROYS(vkDestroyPipeline, "pipeline"),
        MAKES(vkCreateCommandPool, "command pool"),
        DESTROYS(vkDestroyCommandPool, "command pool"),
        MAKES(vkCreateQueryPool, "query pool"),
        DESTROYS(vkDestroyQueryPool, "query pool"),
        MAKES(vkCreateFence, "fence"),
        DESTROYS(vkDestroyFence, "fence"),
    };
}

} // namespace trefoil::tests
