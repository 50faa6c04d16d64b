#include "drivers/injector.h"

#include <utility>

#include <dlfcn.h>

namespace trefoil::tests {
namespace {

std::string missing_hooks;

} // namespace

void Injector::arm(int passing, ErrorCode fault) {
    const std::lock_guard lock(mutex_);
    fault_ = fault;
    passing_ = passing;
}

bool Injector::disarm() {
    const std::lock_guard lock(mutex_);
    fault_.reset();
    return std::exchange(struck_, false);
}

std::optional<ErrorCode> Injector::fault_for(const Role &role) {
    const std::lock_guard lock(mutex_);
    if (!fault_ || !role.may_fail || passing_-- > 0) {
        return std::nullopt;
    }
    struck_ = true;
    return fault_ == ErrorCode::device_lost ? fault_ : std::exchange(fault_, std::nullopt);
}

void Injector::count(const Role &role) {
    const std::lock_guard lock(mutex_);
    objects_[role.kind] += role.objects;
    if (objects_[role.kind] == 0) {
        objects_.erase(role.kind);
    }
}

std::map<std::string, int> Injector::objects() {
    const std::lock_guard lock(mutex_);
    return objects_;
}

Injector &injector() {
    static Injector only;
    return only;
}

Hooks &hooks() {
    static Hooks all = [] {
        Hooks built;
#if TREFOIL_VULKAN
        built.merge(vulkan_hooks());
#endif
#if TREFOIL_OPENCL
        built.merge(opencl_hooks());
#endif
#if TREFOIL_CUDA
        built.merge(cuda_hooks());
#endif
        return built;
    }();
    return all;
}

void *hooked(const char *name, void *real) {
    if (const auto hook = hooks().find(name); hook != hooks().end() && real != nullptr) {
        return hook->second(real);
    }
    if (const std::string_view text = name; text.starts_with("cl") || text.starts_with("cu")) {
        missing_hooks.append(text).append(" ");
    }
    return real;
}

std::string unhooked() { return missing_hooks; }

} // namespace trefoil::tests

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names.
extern "C" void *__real_dlsym(void *library, const char *name);
// A sanitizer looks up the C library through this too, before its checks can run.
extern "C" [[gnu::no_sanitize("address")]] void *__wrap_dlsym(void *library, const char *name) {
    void *real = __real_dlsym(library, name);
    return library == RTLD_NEXT || library == RTLD_DEFAULT ? real : trefoil::tests::hooked(name, real);
}
// NOLINTEND(bugprone-reserved-identifier)
