#include "vulkan/loader.h"

#include <volk.c> // NOLINT(bugprone-suspicious-include): volk ships as source, compiled here under our names.

namespace trefoil::detail::vulkan {
namespace {

Instance create_instance() {
    if (volkInitialize() != VK_SUCCESS) {
        fail(ErrorCode::unsupported, "the Vulkan loader (libvulkan) is not installed");
    }
    const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                        .pEngineName = "Trefoil",
                                        .apiVersion = VK_API_VERSION_1_3};
    const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                    .pApplicationInfo = &application};
    VkInstance created = VK_NULL_HANDLE;
    const VkResult result = vkCreateInstance(&info, nullptr, &created);
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER) {
        fail(ErrorCode::unsupported, "no driver for Vulkan 1.1 or later is installed");
    }
    check(result, "vkCreateInstance");
    return {created, application.apiVersion, vkGetInstanceProcAddr};
}

} // namespace

const Instance &own_instance() {
    static const Instance created = create_instance();
    return created;
}

VolkDeviceTable device_calls(const Instance &instance, VkDevice device) {
    std::pair source(TREFOIL_FUNCTION_OF(instance, vkGetDeviceProcAddr), device);
    VolkDeviceTable calls{};
    volkGenLoadDeviceTable(&calls, &source, [](void *context, const char *name) {
        const auto &[lookup, owner] = *static_cast<decltype(source) *>(context);
        return lookup(owner, name);
    });
    return calls;
}

} // namespace trefoil::detail::vulkan
