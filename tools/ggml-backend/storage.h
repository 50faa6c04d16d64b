// ggml's buffers. ggml uploads raw bytes, so a weight is packed where it lies when a graph first multiplies
// by it, and unpacked again if anything else asks for its bytes.
#pragma once

#include <map>
#include <set>

#include "ggml-backend/card.h"

namespace trefoil::ggml {

struct Storage {
    struct Packed {
        WeightFormat format;
        int64_t count = 1;
        std::size_t raw_bytes = 0;
    };

    Card &card;
    Buffer memory;
    std::map<std::size_t, Packed> packed; ///< By offset.
    std::set<std::size_t> kept_raw;       ///< Offsets of weights that a graph has also read in another way.
};

ggml_backend_buffer_type buffer_type_of(Card &card);

Storage &storage_of(const ggml_tensor *tensor);
std::size_t offset_of(const ggml_tensor *tensor);
bool is_packed(const ggml_tensor *tensor);

/// Packs or unpacks the weights that these nodes read.
void settle_weights(Session &session, std::span<const ggml_tensor *const> nodes);

} // namespace trefoil::ggml
