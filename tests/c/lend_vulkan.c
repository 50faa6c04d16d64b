// An engine in C that links the Vulkan loader, and lends Trefoil its device and queue.
#include <vulkan/vulkan_core.h>

#include "support.h"

static void run_on(const trefoil_vulkan_device_handles *handles) {
    Engine engine = {};
    check(trefoil_vulkan_borrow_device(handles, nullptr, &engine.device));
    check(trefoil_stream_create(engine.device, &engine.stream));
    check(trefoil_device_allocate(engine.device, 16, &engine.memory));
    trefoil_elementwise *add = create_doubling(engine.device);
    const trefoil_tensor x = floats(&engine, (trefoil_dims){1, {2}}, (float[]){1, 3});
    check(double_in_place(add, engine.stream, x));
    check(trefoil_stream_submit(engine.stream));

    check(trefoil_mutex_lock(handles->queue_mutex));
    EXPECT(vkQueueWaitIdle(handles->queue) == VK_SUCCESS);
    check(trefoil_mutex_unlock(handles->queue_mutex));

    EXPECT(holds(&engine, &x, (float[]){2, 6}));
    trefoil_free(add);
    stop_engine(&engine);
}

int main(void) {
    const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                           .apiVersion = VK_API_VERSION_1_3};
    const VkInstanceCreateInfo instance = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                           .pApplicationInfo = &application};
    trefoil_vulkan_device_handles handles = {
        .instance = {.api_version = application.apiVersion, .lookup = vkGetInstanceProcAddr}};
    EXPECT(vkCreateInstance(&instance, nullptr, &handles.instance.handle) == VK_SUCCESS);
    vkEnumeratePhysicalDevices(handles.instance.handle, &(uint32_t){1}, &handles.physical_device);

    trefoil_vulkan_wishes *wishes = nullptr;
    trefoil_string_list *extensions = nullptr;
    const VkPhysicalDeviceFeatures2 *features = nullptr;
    check(trefoil_vulkan_wishes_query(&handles.instance, handles.physical_device, &wishes));
    check(trefoil_vulkan_wishes_extensions(wishes, &extensions));
    check(trefoil_vulkan_wishes_features(wishes, &features));
    check(trefoil_vulkan_wishes_queue_family(wishes, &handles.queue_family));

    const VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                           .queueFamilyIndex = handles.queue_family,
                                           .queueCount = 1,
                                           .pQueuePriorities = &(float){1}};
    const VkDeviceCreateInfo device = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                       .pNext = features,
                                       .queueCreateInfoCount = 1,
                                       .pQueueCreateInfos = &queue,
                                       .enabledExtensionCount = (uint32_t)extensions->size,
                                       .ppEnabledExtensionNames = extensions->data};
    EXPECT(vkCreateDevice(handles.physical_device, &device, nullptr, &handles.device) == VK_SUCCESS);
    vkGetDeviceQueue(handles.device, handles.queue_family, 0, &handles.queue);
    handles.created_with = &device;
    check(trefoil_mutex_create(&handles.queue_mutex));

    run_on(&handles);

    trefoil_free(handles.queue_mutex);
    trefoil_free(extensions);
    trefoil_free(wishes);
    vkDestroyDevice(handles.device, nullptr);
    vkDestroyInstance(handles.instance.handle, nullptr);
}
