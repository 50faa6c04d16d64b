// Running on an engine's own OpenCL context, queues and buffers. docs/interop.md has the rules.
// Trefoil retains each of them for as long as it needs it.
#pragma once

#include <CL/cl.h>

#include "trefoil/stream.h"

namespace trefoil::opencl {

[[nodiscard]] Result<Device> borrow_device(cl_context context, cl_device_id device,
                                           const DeviceOptions &options = {});

/// Work goes onto that queue as it is encoded. The queue must be in order.
[[nodiscard]] Result<Stream> borrow_stream(const Device &device, cl_command_queue queue);

/// A buffer or a sub-buffer whose size is a multiple of 16.
[[nodiscard]] Result<Buffer> borrow_buffer(const Device &device, cl_mem buffer);

} // namespace trefoil::opencl
