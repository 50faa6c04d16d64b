#include "runtime/shared_library.h"

#include <dlfcn.h>

#include "runtime/failure.h"

namespace trefoil::detail {

SharedLibrary::SharedLibrary(const std::string &name, int version)
    : handle_(dlopen(text("lib", name, ".so.", version).c_str(), RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr) {
        fail(ErrorCode::unsupported, dlerror());
    }
}

void *SharedLibrary::symbol(const char *name) const {
    void *address = dlsym(handle_, name);
    if (address == nullptr) {
        fail(ErrorCode::unsupported, "the driver is too old: it lacks ", name);
    }
    return address;
}

} // namespace trefoil::detail
