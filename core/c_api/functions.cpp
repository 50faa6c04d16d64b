// The functions of trefoil_c.h.
#include <cstring>
#include <mutex>

#include "c_api/call.h"
#include "trefoil/cuda.h"
#include "trefoil/trefoil.h"
#if TREFOIL_OPENCL
#define CL_TARGET_OPENCL_VERSION 120
#include "trefoil/opencl.h"
#endif
#if TREFOIL_VULKAN
#include "trefoil/vulkan.h"
#endif

namespace trefoil::c_api {

#include "c_api/generated.inc"

namespace {

/// For when there is no memory even for an error. It is never written or freed.
trefoil_error no_memory{TREFOIL_ERROR_CODE_OUT_OF_MEMORY, "host memory"};

} // namespace

std::unique_ptr<Prefix[]> block_for(std::size_t bytes, Prefix prefix) {
    auto block = std::make_unique<Prefix[]>(1 + (bytes + sizeof(Prefix) - 1) / sizeof(Prefix));
    block[0] = prefix;
    return block;
}

char *hand_over(const std::string &text) {
    Prefix *const block = block_for(text.size() + 1, {[](void *) {}}).release();
    return static_cast<char *>(std::memcpy(block + 1, text.c_str(), text.size() + 1));
}

trefoil_error *error_of(const char *function, Status (*run)(void *body), void *body) noexcept {
    try {
        const Status status =
            detail::guarded(function, [&] { return run(body); }).and_then([](Status inner) { return inner; });
        return status ? nullptr : hand_over<trefoil_error, Mirrored<trefoil_error, Error>>(status.error());
    } catch (...) {
        return &no_memory;
    }
}

extern "C" void trefoil_free(void *object) {
    if (object != nullptr && object != &no_memory) {
        Prefix *const block = static_cast<Prefix *>(object) - 1;
        block->destroy(object);
        delete[] block;
    }
}

extern "C" trefoil_error *trefoil_mutex_create(trefoil_mutex **result) {
    return call(__func__, [&] {
        object_at<trefoil_mutex *>(result, "result") = nullptr;
        *result = hand_over<trefoil_mutex, std::mutex>();
        return Status();
    });
}

extern "C" trefoil_error *trefoil_mutex_lock(trefoil_mutex *self) {
    return call(__func__, [&] {
        object_at<std::mutex>(self, "self").lock();
        return Status();
    });
}

extern "C" trefoil_error *trefoil_mutex_unlock(trefoil_mutex *self) {
    return call(__func__, [&] {
        object_at<std::mutex>(self, "self").unlock();
        return Status();
    });
}

} // namespace trefoil::c_api
