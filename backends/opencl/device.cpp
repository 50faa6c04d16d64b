#include <algorithm>
#include <array>
#include <utility>

#include "opencl/driver.h"

namespace trefoil::detail {
namespace opencl {
namespace {

constexpr const char *build_options = "-cl-std=CL1.2 -w";

template <class T> T property(cl_device_id device, cl_device_info which) {
    return info_value<T>(driver().clGetDeviceInfo, device, which);
}

/// The text from a clGet...Info function, given its leading arguments.
template <class Function, class... Args> std::string info_text(Function function, Args... args) {
    const std::vector<char> letters = info_list<char>(function, args...);
    return {letters.begin(), std::ranges::find(letters, '\0')};
}

std::string text_property(cl_device_id device, cl_device_info which) {
    return info_text(driver().clGetDeviceInfo, device, which);
}

bool is_gpu(cl_device_id device) {
    return (property<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0;
}

bool usable(cl_device_id device) {
    const Capabilities least;
    // The specification fixes the form "OpenCL C <major>.<minor> ...".
    return text_property(device, CL_DEVICE_OPENCL_C_VERSION) >= "OpenCL C 1.2" &&
           property<cl_bool>(device, CL_DEVICE_AVAILABLE) != 0 &&
           property<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE) != 0 &&
           property<cl_bool>(device, CL_DEVICE_ENDIAN_LITTLE) != 0 &&
           std::cmp_greater_equal(property<std::size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE),
                                  least.max_threads) &&
           std::cmp_greater_equal(property<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE), least.shared_bytes);
}

/// Over all platforms, GPUs first: the first platform is often a CPU.
std::vector<cl_device_id> usable_devices() {
    cl_uint count = 0;
    if (const cl_int result = driver().clGetPlatformIDs(0, nullptr, &count);
        result != CL_PLATFORM_NOT_FOUND_KHR) {
        check(result, "clGetPlatformIDs");
    }
    if (count == 0) {
        return {};
    }
    std::vector<cl_platform_id> platforms(count);
    TREFOIL_OPENCL_CALL(clGetPlatformIDs, count, platforms.data(), nullptr);

    std::vector<cl_device_id> devices;
    for (cl_platform_id platform : platforms) {
        // A platform without devices reports an error, which must not hide the other platforms.
        if (driver().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) == CL_SUCCESS) {
            std::vector<cl_device_id> found(count);
            TREFOIL_OPENCL_CALL(clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, count, found.data(), nullptr);
            std::ranges::copy_if(found, std::back_inserter(devices), usable);
        }
    }
    std::ranges::stable_sort(devices, {}, [](cl_device_id device) {
        return std::pair(!is_gpu(device), property<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY));
    });
    return devices;
}

DeviceInfo describe(cl_device_id device, int index) {
    return {
        Api::opencl,
        index,
        text_property(device, CL_DEVICE_NAME),
        text(text_property(device, CL_DEVICE_VERSION), ", driver ", text_property(device, CL_DRIVER_VERSION)),
        is_gpu(device),
        property<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE)};
}

class OpenclDevice final : public DeviceInContext {
  public:
    OpenclDevice(cl_device_id device, int index, OwnedContext context)
        : device_(device), info_(describe(device, index)), context_(std::move(context)) {}

    [[nodiscard]] cl_device_id handle() const override { return device_; }
    [[nodiscard]] cl_context context() const override { return context_.get(); }
    [[nodiscard]] const DeviceInfo &info() const override { return info_; }

    [[nodiscard]] Capabilities capabilities() const override {
        Capabilities capabilities;
        const std::string extensions = text_property(device_, CL_DEVICE_EXTENSIONS);
        capabilities.dot4 = extensions.contains("cl_khr_integer_dot_product");
        // NVIDIA's driver lists no subgroups, fp16 or matrix unit, but takes inline PTX that uses them.
        if (extensions.contains("cl_nv_device_attribute_query")) {
            capabilities = ptx_capabilities(
                static_cast<int>(10 * property<cl_uint>(device_, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) +
                                 property<cl_uint>(device_, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV)));
        }
        capabilities.compute_units =
            static_cast<int>(property<cl_uint>(device_, CL_DEVICE_MAX_COMPUTE_UNITS));
        // OpenCL tells only after compiling how many threads a kernel can have, so ask for few.
        capabilities.max_threads = static_cast<int>(
            std::min<std::size_t>(property<std::size_t>(device_, CL_DEVICE_MAX_WORK_GROUP_SIZE),
                                  capabilities.ptx != 0 ? 1024 : 256));
        capabilities.shared_bytes = static_cast<int>(
            std::min<cl_ulong>(property<cl_ulong>(device_, CL_DEVICE_LOCAL_MEM_SIZE), 65536));
        capabilities.argument_bytes = max_argument_bytes;
        capabilities.max_allocation = property<cl_ulong>(device_, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
        return capabilities;
    }

    [[nodiscard]] std::string target() const override { return text(info_.name, " ", info_.driver); }
    [[nodiscard]] std::string compiler_identity() const override {
        return text(target(), " ", build_options);
    }

    std::vector<std::byte> compile(const std::string &source) override {
        const char *characters = source.c_str();
        const OwnedProgram program(
            TREFOIL_OPENCL_CREATE(clCreateProgramWithSource, context_.get(), 1, &characters, nullptr));
        build(program.get());
        // An engine's context may have other devices too.
        const auto devices =
            info_list<cl_device_id>(driver().clGetProgramInfo, program.get(), CL_PROGRAM_DEVICES);
        const auto own = std::ranges::find(devices, device_) - devices.begin();
        std::vector<std::byte> binary(
            info_list<std::size_t>(driver().clGetProgramInfo, program.get(), CL_PROGRAM_BINARY_SIZES)
                .at(own));
        std::vector<std::byte *> starts(devices.size());
        starts[own] = binary.data();
        TREFOIL_OPENCL_CALL(clGetProgramInfo, program.get(), CL_PROGRAM_BINARIES,
                            std::span(starts).size_bytes(), starts.data(), nullptr);
        return binary;
    }

    std::unique_ptr<Program> load(std::span<const std::byte> binary, const Signature &signature) override {
        const std::size_t size = binary.size();
        const auto *start = reinterpret_cast<const unsigned char *>(binary.data());
        auto program = std::make_unique<OpenclProgram>();
        program->signature = signature;
        program->program.reset(TREFOIL_OPENCL_CREATE(clCreateProgramWithBinary, context_.get(), 1, &device_,
                                                     &size, &start, nullptr));
        build(program->program.get());
        program->kernel = program->new_kernel();
        return program;
    }

    std::unique_ptr<Memory> allocate(std::size_t bytes) override {
        auto memory = std::make_unique<OpenclMemory>();
        memory->buffer.reset(
            TREFOIL_OPENCL_CREATE(clCreateBuffer, context_.get(), CL_MEM_READ_WRITE, bytes, nullptr));
        memory->space = memory->buffer.get();
        return memory;
    }

    std::unique_ptr<Queue> create_queue() override {
        return make_queue(
            OwnedQueue(TREFOIL_OPENCL_CREATE(clCreateCommandQueue, context_.get(), device_, 0)));
    }

  private:
    void build(cl_program program) const {
        const cl_int result = driver().clBuildProgram(program, 1, &device_, build_options, nullptr, nullptr);
        if (result == CL_BUILD_PROGRAM_FAILURE) {
            fail(ErrorCode::compile_failure, "OpenCL: ",
                 info_text(driver().clGetProgramBuildInfo, program, device_, CL_PROGRAM_BUILD_LOG));
        }
        check(result, "clBuildProgram");
    }

    cl_device_id device_;
    DeviceInfo info_;
    OwnedContext context_;
};

std::vector<DeviceInfo> list() {
    std::vector<DeviceInfo> devices;
    for (cl_device_id device : usable_devices()) {
        devices.push_back(describe(device, static_cast<int>(devices.size())));
    }
    return devices;
}

std::unique_ptr<BackendDevice> open(int index) {
    cl_device_id device = usable_devices().at(index);
    const auto platform =
        reinterpret_cast<cl_context_properties>(property<cl_platform_id>(device, CL_DEVICE_PLATFORM));
    const std::array<cl_context_properties, 3> properties{CL_CONTEXT_PLATFORM, platform, 0};
    return std::make_unique<OpenclDevice>(
        device, index,
        OwnedContext(
            TREFOIL_OPENCL_CREATE(clCreateContext, properties.data(), 1, &device, nullptr, nullptr)));
}

} // namespace

std::unique_ptr<BackendDevice> device_in(OwnedContext context, cl_device_id device) {
    if (!usable(device)) {
        fail(ErrorCode::unsupported,
             "the device needs OpenCL C 1.2, a compiler, 128 threads and 16 KiB of local memory");
    }
    return std::make_unique<OpenclDevice>(device, -1, std::move(context));
}

} // namespace opencl

Backend opencl_backend() { return {opencl::list, opencl::open}; }

} // namespace trefoil::detail
