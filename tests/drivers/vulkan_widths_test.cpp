// Subgroups of other widths than the device's own.
#include <set>

#include <vulkan/vulkan_core.h>

#include "conformance/support.h"
#include "drivers/injector.h"
#include "profiles.h"
#include "runtime/access.h"

namespace trefoil::tests {
namespace {

using namespace detail;

/// Outside the matrix tier, a whole workgroup makes each shuffle, so shared memory can stand in.
constexpr const char *shuffles = R"(
shared uint imitated_lanes[THREADS];
uint imitated_xor(uint value, uint mask) {
    barrier();
    imitated_lanes[gl_LocalInvocationID.x] = value;
    barrier();
    return mask < SUBGROUP_SIZE ? imitated_lanes[gl_LocalInvocationID.x ^ mask] : ~0u;
}
float imitated_xor(float value, uint mask) { return uintBitsToFloat(imitated_xor(floatBitsToUint(value), mask)); }
#define SHARED_ARRAY)";

/// The real device, with a profile's subgroups and whichever limits are lower, and no matrix unit.
class Imitation final : public BackendDevice {
  public:
    explicit Imitation(const Profile &profile)
        : real_(vulkan_backend().open(device().info().index)), profile_(profile) {}

    [[nodiscard]] const DeviceInfo &info() const override { return real_->info(); }
    [[nodiscard]] Capabilities capabilities() const override {
        const Capabilities wanted = profile_.capabilities();
        Capabilities has = real_->capabilities();
        has.shared_bytes -= 4 * wanted.max_threads;
        has.subgroup_size = wanted.subgroup_size;
        return limited(has, {.max_threads = wanted.max_threads,
                             .shared_bytes = wanted.shared_bytes,
                             .argument_bytes = wanted.argument_bytes,
                             .matrix = false});
    }
    [[nodiscard]] std::string target() const override { return real_->target(); }
    [[nodiscard]] std::string compiler_identity() const override {
        return real_->compiler_identity() + shuffles;
    }

    std::vector<std::byte> compile(const std::string &source) override {
        std::string changed = source;
        for (const auto &[from, to] : std::initializer_list<std::pair<std::string_view, std::string_view>>{
                 {"#define SHARED_ARRAY", shuffles},
                 {"subgroupShuffleXor", "imitated_xor"},
                 {"gl_SubgroupID * SUBGROUP_SIZE + gl_SubgroupInvocationID", "gl_LocalInvocationID.x"}}) {
            changed.replace(changed.find(from), from.size(), to);
        }
        return real_->compile(changed);
    }
    std::unique_ptr<Program> load(std::span<const std::byte> binary, const Signature &signature) override {
        Signature at_any_width = signature;
        at_any_width.subgroup_size = 0;
        return real_->load(binary, at_any_width);
    }
    std::unique_ptr<Memory> allocate(std::size_t bytes) override { return real_->allocate(bytes); }
    std::unique_ptr<Queue> create_queue() override { return real_->create_queue(); }

  private:
    std::unique_ptr<BackendDevice> real_;
    Profile profile_;
};

void check_suite(const Device &on, const char *name) {
    std::vector<Run> runs;
    for (const std::string &problem : suite(name)) {
        runs.push_back({random_case(problem), ""});
    }
    compile_together(on, runs);
    for (const Run &run : runs) {
        check_variant(on, run.problem, "");
    }
}

TEST_CASE("every op runs under other vendors' limits and subgroup widths", "[widths]") {
    std::set<std::pair<int, int>> seen;
    for (const Profile &profile : vulkan_profiles()) {
        if (seen.emplace(profile.subgroup_size, profile.shared_kib).second) {
            CAPTURE(profile.name);
            const Device imitated = Access::device(std::make_unique<Imitation>(profile), {});
            REQUIRE(imitated.capabilities().subgroup_size == profile.subgroup_size);
            check_suite(imitated, "profiles");
        }
    }
}

PFN_vkGetPhysicalDeviceProperties2 true_properties = nullptr;

/// As a driver that reports a default of 32 lanes, but picks each pipeline's width itself.
void varying_properties(VkPhysicalDevice handle, VkPhysicalDeviceProperties2 *properties) {
    true_properties(handle, properties);
    for (auto *link = static_cast<VkBaseOutStructure *>(properties->pNext); link != nullptr;
         link = link->pNext) {
        if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES) {
            reinterpret_cast<VkPhysicalDeviceSubgroupProperties *>(link)->subgroupSize = 32;
        } else if (link->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES) {
            auto &sizes = *reinterpret_cast<VkPhysicalDeviceSubgroupSizeControlProperties *>(link);
            sizes.maxSubgroupSize = std::max(sizes.maxSubgroupSize, 32U);
            sizes.requiredSubgroupSizeStages = 0;
        }
    }
}

TEST_CASE("a width that is reported but not promised is not relied on", "[widths]") {
    const char *query = "vkGetPhysicalDeviceProperties2";
    hooks()[query] = [](void *real) {
        true_properties = reinterpret_cast<PFN_vkGetPhysicalDeviceProperties2>(real);
        return reinterpret_cast<void *>(varying_properties);
    };
    const Device varying = open_again({});
    hooks().erase(query);
    CHECK(varying.capabilities().subgroup_size == 0);
    check_suite(varying, "limits");
}

} // namespace
} // namespace trefoil::tests
