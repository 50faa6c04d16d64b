// The Vulkan limits of devices that have never run the library. docs/building.md has their sources.
#pragma once

#include <vector>

#include "trefoil/capabilities.h"

namespace trefoil::tests {

struct Profile {
    [[nodiscard]] Capabilities capabilities() const {
        return {.max_threads = max_threads,
                .shared_bytes = 1024 * shared_kib,
                .argument_bytes = argument_bytes,
                .subgroup_size = subgroup_size,
                .half2 = true,
                .dot4 = true,
                .matrix_f16 = matrix,
                .workgroup_ordering = true};
    }

    const char *name;
    int subgroup_size, max_threads, shared_kib, argument_bytes;
    MatrixShape matrix;
};

inline std::vector<Profile> vulkan_profiles() {
    return {{"Adreno", 64, 1024, 16, 128},
            {"Adreno at its widest", 128, 1024, 32, 128},
            {"Mali", 16, 512, 32, 128},
            {"Apple through MoltenVK", 0, 1024, 32, 640},
            {"Intel Xe", 32, 1024, 32, 256, {8, 8, 16}},
            {"Intel Xe2", 32, 1024, 32, 256, {8, 16, 16}},
            {"AMD GCN", 64, 1024, 32, 128},
            {"AMD wave64 with matrices", 64, 1024, 32, 128, {16, 16, 16}}};
}

} // namespace trefoil::tests
