#pragma once

#include <optional>

#include "trefoil/kv_format.h"
#include "trefoil/op.h"
#include "trefoil/rotation.h"

namespace trefoil {

/// softmax(scale * q k^T + mask) v, with grouped heads. docs/ops.md has the formula.
///
/// With L = kv_len[b] (or else T), query i sits at position L - Sq + i. A row that sees no key gives 0.
struct AttentionDesc {
    int heads = 0;
    int kv_heads = 0;              ///< Divides `heads`; 0 means `heads`.
    int dim = 0;                   ///< At most 576.
    int dim_v = 0;                 ///< At most 576; 0 means `dim`.
    DType dtype = DType::f16;      ///< Of q.
    std::optional<DType> kv_dtype; ///< For KvFormat::floats. Default: `dtype`.
    KvFormat kv_format = KvFormat::floats;
    std::optional<DType> out_dtype; ///< Default: `dtype`.
    std::optional<DType> compute;   ///< The type that factors may be rounded to. Default: `dtype`.
    std::optional<float> scale;     ///< Default: dim^-1/2.
    bool causal = false;
    int window = 0;            ///< Position p sees only keys past p - window; 0 for no limit.
    float softcap = 0;         ///< 0 for none.
    std::optional<DType> mask; ///< The type of the additive mask, if there is one.
    /// If not 0, k, v and their scales are pools [P, page, Hkv, ...], and T is `page` times the width of
    /// `page_table`.
    int page = 0;
    /// q, out and lse pack the queries of all sequences: B is 1 there and in the mask, and Sq counts them
    /// all.
    bool ragged = false;
    /// If set, the launch first does Rope's work: it rotates q, and writes `new_k`, rotated, and `new_v` to
    /// the cache at the queries' positions. It is meant for a few queries in each sequence. With many, Rope
    /// is faster.
    std::optional<RotationDesc> rotation;
    /// v is in Layout::c4nhw4, [C4, B * T, 1, 1, 4], with the heads of a token as its channels. Not for GGUF
    /// blocks.
    bool c4_values = false;
    bool c4_inputs = false; ///< So are q, `new_k` and `new_v`, [C4, B * Sq, 1, 1, 4].
    bool c4_out = false;    ///< So is out.
    bool kv_len = false;
    bool q_pos = false;
    bool sinks = false;
    bool slopes = false; ///< Needs a mask.
    bool lse = false;
    Range queries;
    bool aligned = false; ///< Promises that each row of k and v starts on a 16-byte boundary.

    struct Args {
        Tensor q;      ///< [B, Sq, H, D]
        Tensor k;      ///< [B, T, Hkv, D]
        Tensor v;      ///< [B, T, Hkv, Dv]
        Tensor kv_len; ///< i32 [B], clamped to 0..T on the device.
        Tensor q_pos;  ///< i32 [B]: the position of query 0, in place of L - Sq.
        Tensor mask;   ///< [B or 1, H or 1, Sq, Mk]; with Mk < L it covers the last Mk keys.
        Tensor sinks;  ///< f32 [H]
        Tensor slopes; ///< f32 [H], a factor on the mask.
        Tensor out;    ///< [B, Sq, H, Dv]
        Tensor lse;    ///< f32 [B, Sq, H], dense: the log of the softmax denominator.

        Tensor page_table; ///< i32 [B, pages]. A number outside the pool counts as its last page.
        Tensor q_offsets;  ///< i32 [B + 1], rising, with `ragged`: where each sequence's queries start.
        Tensor k_scale;    ///< f32 [B, T, Hkv] for int8 and fp8. Any stride may be 0, to share scales.
        Tensor v_scale;

        Tensor new_k;                ///< [B, Sq, Hkv, D] of `dtype`, with `rotation`.
        Tensor new_v;                ///< [B, Sq, Hkv, Dv]; absent if v is a run of the channels of k.
        RotationDesc::Args rotation; ///< For B * Sq tokens.
    };
};

using Attention = Op<AttentionDesc>;

} // namespace trefoil
