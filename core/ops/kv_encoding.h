// What follows from a cache's format: the type and width of its rows, and the constants of its kernels.
#pragma once

#include "ops/operands.h"
#include "runtime/kernel.h"
#include "trefoil/kv_format.h"

namespace trefoil::detail {

class KvEncoding {
  public:
    /// A descriptor's fields <prefix>format and <prefix>dtype. Floats default to `fallback`.
    KvEncoding(const std::string &prefix, KvFormat format, std::optional<DType> dtype, DType fallback);

    [[nodiscard]] DType dtype() const { return dtype_; }
    [[nodiscard]] bool has_scales() const { return format_ == KvFormat::int8 || format_ == KvFormat::fp8; }
    [[nodiscard]] bool has_blocks() const { return format_ == KvFormat::q8_0 || format_ == KvFormat::q4_0; }
    [[nodiscard]] std::optional<DType> scale_dtype() const { return when(has_scales(), DType::f32); }

    /// The elements that store a row of `values`, the descriptor's field `name`.
    [[nodiscard]] int64_t width(const char *name, int64_t values) const;
    /// KV_FORMAT, KV_TYPE and HAS_SCALES.
    [[nodiscard]] Constants constants() const;
    /// Refuses blocks at odd addresses.
    void check_rows(const char *name, const Tensor &rows) const;

  private:
    KvFormat format_;
    DType dtype_;
};

} // namespace trefoil::detail
