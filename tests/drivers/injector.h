// Stands between the library and a driver, to make calls fail and to count the objects that they make. The
// program is linked with --wrap=dlsym, through which the library finds every driver function.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>

#include "runtime/shared_library.h"
#include "trefoil/error.h"

namespace trefoil::tests {

/// What a driver function does.
struct Role {
    bool may_fail = true;
    bool waits = false;    ///< A device that is lost has stopped, so the real one has to as well.
    const char *kind = ""; ///< Of the object that it makes or destroys.
    int objects = 0;
};

class Injector {
  public:
    /// Lets that many calls pass. Memory then runs out for one call, or the device is lost for all.
    void arm(int passing, ErrorCode fault);
    /// Returns whether a call failed.
    bool disarm();
    std::optional<ErrorCode> fault_for(const Role &role);

    void count(const Role &role);
    std::map<std::string, int> objects();

  private:
    std::mutex mutex_;
    std::optional<ErrorCode> fault_;
    int passing_ = 0;
    bool struck_ = false;
    std::map<std::string, int> objects_;
};

Injector &injector();

/// Each turns a driver's function into one that goes through the injector.
using Hooks = std::map<std::string, void *(*)(void *real)>;
Hooks vulkan_hooks();
Hooks opencl_hooks();
Hooks cuda_hooks();
/// Those of the backends that are built.
Hooks &hooks();
void *hooked(const char *name, void *real);
/// The functions of OpenCL and CUDA that the library uses, but that have no hook.
std::string unhooked();

/// `Driver` has `succeeded(result)` and `refusal<Returned>(fault, role, args...)`.
template <class Driver, int id, class Function> struct Hook;

template <class Driver, int id, class Returned, class... Args> struct Hook<Driver, id, Returned(Args...)> {
    static auto in(const Role &given) {
        role = given;
        return wrap;
    }

    static void *wrap(void *function) {
        real = reinterpret_cast<Returned (*)(Args...)>(function);
        return reinterpret_cast<void *>(call);
    }

    static Returned call(Args... args) {
        if constexpr (std::is_void_v<Returned>) {
            // Only Vulkan's destroying functions return nothing, and they take null.
            if (std::get<sizeof...(Args) - 2>(std::tie(args...))) {
                injector().count(role);
            }
            real.load()(args...);
        } else {
            const std::optional<ErrorCode> fault = injector().fault_for(role);
            Returned result{};
            if (!fault || (role.waits && (fault == ErrorCode::device_lost || role.objects > 0))) {
                result = real.load()(args...);
                if (role.objects < 0 || Driver::succeeded(result)) {
                    injector().count(role);
                }
            }
            return fault ? Driver::template refusal<Returned>(*fault, role, args...) : result;
        }
    }

    static inline Role role;
    static inline std::atomic<Returned (*)(Args...)> real;
};

} // namespace trefoil::tests

/// An entry of Hooks, for the `Driver` in scope.
#define HOOK(function, ...)                                                                                  \
    {TREFOIL_STRING(function), Hook<Driver, __COUNTER__, decltype(function)>::in({__VA_ARGS__})}
#define FAILS(function) HOOK(function)
#define NEVER_FAILS(function) HOOK(function, .may_fail = false)
#define WAITS(function) HOOK(function, .waits = true)
#define MAKES(function, what) HOOK(function, .kind = (what), .objects = 1)
#define DESTROYS(function, what) HOOK(function, .may_fail = false, .kind = (what), .objects = -1)
