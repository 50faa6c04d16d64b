// A problem's tensors on one device. Each has a buffer of its own, in which every byte outside the view,
// and at first every byte of an output, is 0xff: NaN in each float type, and a guard against stray writes.
#pragma once

#include <deque>

#include "harness/inputs.h"
#include "trefoil/kv_cache.h"
#include "trefoil/weights.h"

namespace trefoil::tools {

/// How views lie in their buffers, in elements.
struct Placement {
    int offset = 0; ///< From a 16-byte boundary.
    int pad = 0;    ///< After each row.

    /// `step` is the elements in 16 bytes, or in a multiple of that.
    [[nodiscard]] bool keeps_alignment(int64_t step = 8) const {
        return offset % step == 0 && pad % step == 0;
    }
};

class Rig {
  public:
    Rig(const Device &device, Placement placement);

    /// An absent input gives an absent tensor. One that comes again is copied on the device.
    Tensor input(const Input &array, bool dense = false);
    /// Starts as `initial`, if that is given. Asking for a name again gives the same view.
    Tensor output(const std::string &name, DType dtype, const Shape &shape, const Input &initial = {},
                  bool dense = false);
    /// A stack of `count` matrices.
    PackedWeights packed(const WeightFormat &format, int64_t count = 1);
    KvCache &cache(const KvCacheDesc &desc);

    /// Puts the outputs back as they started.
    void reset_outputs();
    /// Throws if a byte outside an output's view was written.
    std::map<std::string, Array> read_outputs();

    const Device &device;
    Stream stream;

  private:
    struct Placed {
        Tensor view;
        Tensor whole;
        std::vector<std::byte> image;
    };

    Placed place(DType dtype, const Shape &shape, const Input &contents, bool dense);

    Placement placement_;
    std::vector<Buffer> buffers_;
    std::deque<KvCache> caches_;
    std::map<std::pair<Input, bool>, Placed> inputs_;
    std::map<std::string, Placed> outputs_;
};

} // namespace trefoil::tools
