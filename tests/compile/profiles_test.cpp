// Every op plans within the limits of devices that have never run it, and compiles for them.
#include <cstring>
#include <utility>

#include "compile/support.h"
#include "cuda/compiler.h"
#include "profiles.h"
#include "vulkan/compiler.h"

namespace trefoil::tests {
namespace {

#ifdef TREFOIL_CUDA
// A kernel with too much shared memory does not compile.
TEST_CASE("NVRTC compiles every op for other generations", "[cuda_profiles]") {
    for (const auto &[sm, kib] : {std::pair{75, 64}, {80, 163}, {86, 99}, {89, 99}, {100, 227}, {120, 99}}) {
        CAPTURE(sm);
        Capabilities capabilities = nvidia(sm, 1024 * kib);
        capabilities.dependent_launch = sm >= 90;
        compile_variants(
            suite("profiles"), Api::cuda, capabilities, "",
            [version = sm](const std::string &source) { return detail::cuda::compile(source, version); });
    }
}
#endif

#ifdef TREFOIL_VULKAN
struct Needs {
    uint32_t threads = 0;
    uint32_t shared_bytes = 0;
};

Needs needs_of(std::span<const std::byte> spirv) {
    enum : uint8_t {
        execution_mode = 16,
        type_int = 21,
        type_float = 22,
        type_vector = 23,
        type_array = 28,
        type_pointer = 32,
        constant = 43,
        variable = 59
    };
    constexpr uint32_t local_size = 17;
    constexpr uint32_t workgroup = 4;
    std::vector<uint32_t> words(spirv.size() / 4);
    std::memcpy(words.data(), spirv.data(), spirv.size());
    std::map<uint32_t, uint32_t> known; // A type's bytes, or a constant's value.
    Needs needs;
    for (std::size_t at = 5; at < words.size(); at += words[at] >> 16) {
        const uint32_t *word = &words[at];
        switch (word[0] & 0xffff) {
        case execution_mode:
            needs.threads = word[2] == local_size ? word[3] : needs.threads;
            break;
        case type_int:
        case type_float:
            known[word[1]] = word[2] / 8;
            break;
        case type_vector:
            known[word[1]] = known[word[2]] * word[3];
            break;
        case type_array:
            known[word[1]] = known[word[2]] * known[word[3]];
            break;
        case type_pointer:
            known[word[1]] = known[word[3]];
            break;
        case constant:
            known[word[2]] = word[3];
            break;
        case variable:
            needs.shared_bytes += word[3] == workgroup ? known[word[1]] : 0;
            break;
        default:
            break;
        }
    }
    return needs;
}

TEST_CASE("shaderc compiles every op within other vendors' limits", "[vulkan_profiles]") {
    for (const Profile &profile : vulkan_profiles()) {
        CAPTURE(profile.name);
        const Capabilities capabilities = profile.capabilities();
        uint32_t most_shared = 0;
        compile_variants(suite("profiles"), Api::vulkan, capabilities, "", [&](const std::string &source) {
            const std::vector<std::byte> spirv = detail::vulkan::compile(source, vulkan_version(3));
            const Needs needs = needs_of(spirv);
            CAPTURE(needs.threads, needs.shared_bytes);
            CHECK((needs.threads > 0 && needs.threads % std::max(profile.subgroup_size, 1) == 0));
            CHECK(std::cmp_less_equal(needs.threads, capabilities.max_threads));
            CHECK(std::cmp_less_equal(needs.shared_bytes, capabilities.shared_bytes));
            most_shared = std::max(most_shared, needs.shared_bytes);
            return spirv;
        });
        CHECK(std::cmp_greater(most_shared, capabilities.shared_bytes / 2));
    }
}
#endif

} // namespace
} // namespace trefoil::tests
