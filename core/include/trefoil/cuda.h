// Running on an engine's own CUDA context, streams and memory. docs/interop.md has the rules.
#pragma once

#include "trefoil/stream.h"

// What CUcontext, and CUstream or cudaStream_t, point to.
struct CUctx_st;
struct CUstream_st;

namespace trefoil::cuda {

/// Device::open uses the primary context, as the runtime API does. This is for any other.
[[nodiscard]] Result<Device> borrow_device(CUctx_st *context, const DeviceOptions &options = {});

/// Work goes onto that stream as it is encoded, also while the engine captures a graph from it.
[[nodiscard]] Result<Stream> borrow_stream(const Device &device, CUstream_st *stream);

/// The address and the size are multiples of 16.
[[nodiscard]] Result<Buffer> borrow_buffer(const Device &device, const void *pointer, std::size_t bytes);

} // namespace trefoil::cuda
