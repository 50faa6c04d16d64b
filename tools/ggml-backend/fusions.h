// Runs of nodes that come to one call.
#pragma once

#include "ggml-backend/script.h"

namespace trefoil::ggml {

/// A node that has work to do.
struct Node {
    const ggml_tensor *tensor = nullptr;
    /// How many nodes of the whole graph read it; -1 if its memory must be written in any case.
    int readers = -1;
};

std::vector<const ggml_tensor *> tensors_of(std::span<const Node> nodes);

/// Translates the first of the nodes, with any that fuse with it. Returns how many that was.
std::size_t translate_next(Script &script, std::span<const Node> nodes);

/// Moves the products of one x next to each other. ggml calls this before it gives the nodes their memory.
void gather_products(std::span<ggml_tensor *> nodes);

} // namespace trefoil::ggml
