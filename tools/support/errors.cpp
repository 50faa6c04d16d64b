#include "support/errors.h"

#include <print>

namespace trefoil::tools {

int run_tool(const char *name, const std::function<int()> &body) {
    const auto report = [&](const char *message, int code) {
        std::fflush(stdout);
        std::println(stderr, "{}: {}", name, message);
        return code;
    };
    try {
        return body();
    } catch (const BadInput &error) {
        return report(error.what(), exit_bad_input);
    } catch (const std::bad_alloc &) {
        return report("the problem does not fit in host memory", exit_bad_input);
    } catch (const std::exception &error) {
        return report(error.what(), exit_device_failure);
    }
}

} // namespace trefoil::tools
