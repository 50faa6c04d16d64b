#pragma once

#include "ggml-backend/card.h"

namespace trefoil::ggml {

/// Whether the node can run exactly as it is. Compiles nothing.
bool supports(Session &session, const ggml_tensor *node);

/// Queues a graph, as a replay if it has run before on the same memory.
void compute(Session &session, const ggml_cgraph *graph);

} // namespace trefoil::ggml
