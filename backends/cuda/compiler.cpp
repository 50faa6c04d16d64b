#include "cuda/compiler.h"

#include <array>
#include <memory>

#include <cuda.h>
#include <nvrtc.h>

#include "runtime/failure.h"
#include "runtime/shared_library.h"

namespace trefoil::detail::cuda {
namespace {

struct Nvrtc {
    SharedLibrary library{"nvrtc", CUDA_VERSION / 1000};
    TREFOIL_IMPORT(nvrtcCompileProgram);
    TREFOIL_IMPORT(nvrtcCreateProgram);
    TREFOIL_IMPORT(nvrtcDestroyProgram);
    TREFOIL_IMPORT(nvrtcGetCUBIN);
    TREFOIL_IMPORT(nvrtcGetCUBINSize);
    TREFOIL_IMPORT(nvrtcGetErrorString);
    TREFOIL_IMPORT(nvrtcGetProgramLog);
    TREFOIL_IMPORT(nvrtcGetProgramLogSize);
    TREFOIL_IMPORT(nvrtcVersion);
};

const Nvrtc &nvrtc() {
    static const Nvrtc loaded;
    return loaded;
}

void check(nvrtcResult result) {
    if (result != NVRTC_SUCCESS) {
        fail(ErrorCode::compile_failure, nvrtc().nvrtcGetErrorString(result));
    }
}

/// sm_90a adds the instructions that only that architecture has.
std::string architecture_option(int sm) { return text("--gpu-architecture=sm_", sm, sm == 90 ? "a" : ""); }

} // namespace

std::string compiler_identity(int sm) {
    int major = 0;
    int minor = 0;
    check(nvrtc().nvrtcVersion(&major, &minor));
    return text("nvrtc ", major, ".", minor, " ", architecture_option(sm));
}

std::vector<std::byte> compile(const std::string &source, int sm) {
    nvrtcProgram program = nullptr;
    check(nvrtc().nvrtcCreateProgram(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr));
    const std::unique_ptr<nvrtcProgram, decltype(Nvrtc::nvrtcDestroyProgram)> owner(
        &program, nvrtc().nvrtcDestroyProgram);

    const std::string architecture = architecture_option(sm);
    const std::array options{architecture.c_str()};
    std::size_t size = 0;
    if (nvrtc().nvrtcCompileProgram(program, options.size(), options.data()) != NVRTC_SUCCESS) {
        check(nvrtc().nvrtcGetProgramLogSize(program, &size));
        std::string log(size, '\0');
        check(nvrtc().nvrtcGetProgramLog(program, log.data()));
        fail(ErrorCode::compile_failure, "NVRTC: ", log.c_str());
    }
    check(nvrtc().nvrtcGetCUBINSize(program, &size));
    std::vector<std::byte> cubin(size);
    check(nvrtc().nvrtcGetCUBIN(program, reinterpret_cast<char *>(cubin.data())));
    return cubin;
}

} // namespace trefoil::detail::cuda
