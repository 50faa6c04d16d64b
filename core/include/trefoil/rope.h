#pragma once

#include <optional>

#include "trefoil/kv_format.h"
#include "trefoil/op.h"
#include "trefoil/rotation.h"

namespace trefoil {

/// Rotary position embedding of q and k, each after an optional RMS norm over its head.
///
/// With `cache_dtype` or a `cache_format` there is a cache: k_out and v_out are [T, Hkv, ...], and the k and
/// v of token s go to row slots[s].
struct RopeDesc {
    int heads = 0;
    int kv_heads = 0; ///< 0 for no k.
    int dim = 0;      ///< At most 1024.
    int dim_v = 0;    ///< With a cache. At most 1024; 0 means `dim`.
    DType dtype = DType::f16;
    RotationDesc rotation;
    std::optional<DType> cache_dtype; ///< For KvFormat::floats.
    KvFormat cache_format = KvFormat::floats;
    /// q, k and v are in Layout::c4nhw4, [C4, S, 1, 1, 4], with the heads of a token as its channels.
    bool c4_inputs = false;
    bool c4_outputs = false; ///< So are q_out, and k_out unless it is a cache.
    Range tokens;

    struct Args {
        Tensor q; ///< [S, H, D]
        Tensor k; ///< [S, Hkv, D]
        Tensor v; ///< [S, Hkv, Dv], with a cache.
        RotationDesc::Args rotation;
        Tensor slots; ///< i32 [S], with a cache. A slot outside 0..T-1 writes nothing; those inside differ.
        Tensor q_out; ///< May be `q` itself.
        Tensor k_out; ///< May be `k` itself, without a cache.
        Tensor v_out;
        Tensor k_scale; ///< f32 [T, Hkv] with any strides, written for int8 and fp8.
        Tensor v_scale;
    };
};

using Rope = Op<RopeDesc>;

} // namespace trefoil
