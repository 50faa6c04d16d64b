// Every op plans within the limits of devices that have never run it, and compiles for them.
#include <cstring>

#include "compile/support.h"
#include "cuda/compiler.h"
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

struct Profile {
    const char *name;
    int subgroup_size, max_threads, shared_kib, argument_bytes;
    MatrixShape matrix;
};

TEST_CASE("shaderc compiles every op within other vendors' limits", "[vulkan_profiles]") {
    for (const Profile &profile :
         std::vector<Profile>{{"Adreno", 64, 1024, 32, 128},
                              {"Adreno at its widest", 128, 1024, 32, 128},
                              {"Mali", 16, 512, 32, 128},
                              {"Apple through MoltenVK", 32, 1024, 32, 640},
                              {"Intel Xe", 32, 1024, 32, 256, {8, 8, 16}},
                              {"Intel Xe2", 32, 1024, 32, 256, {8, 16, 16}},
                              {"AMD GCN", 64, 1024, 64, 128},
                              {"AMD wave64 with matrices", 64, 1024, 64, 128, {16, 16, 16}}}) {
        CAPTURE(profile.name);
        const Capabilities capabilities{.max_threads = profile.max_threads,
                                        .shared_bytes = 1024 * profile.shared_kib,
                                        .argument_bytes = profile.argument_bytes,
                                        .subgroup_size = profile.subgroup_size,
                                        .half2 = true,
                                        .dot4 = true,
                                        .matrix_f16 = profile.matrix,
                                        .workgroup_ordering = true};
        uint32_t most_shared = 0;
        compile_variants(suite("profiles"), Api::vulkan, capabilities, "", [&](const std::string &source) {
            const std::vector<std::byte> spirv = detail::vulkan::compile(source, vulkan_version(3));
            const Needs needs = needs_of(spirv);
            CAPTURE(needs.threads, needs.shared_bytes);
            CHECK((needs.threads > 0 && needs.threads % profile.subgroup_size == 0));
            CHECK(std::cmp_less_equal(needs.threads, capabilities.max_threads));
            CHECK(std::cmp_less_equal(needs.shared_bytes, capabilities.shared_bytes));
            most_shared = std::max(most_shared, needs.shared_bytes);
            return spirv;
        });
        CHECK(most_shared > 16384);
    }
}
#endif

} // namespace
} // namespace trefoil::tests
