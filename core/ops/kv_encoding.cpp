#include "ops/kv_encoding.h"

#include "ops/weight_layout.h"

namespace trefoil::detail {

KvEncoding::KvEncoding(const std::string &prefix, KvFormat format, std::optional<DType> dtype, DType fallback)
    : format_(format), dtype_(format == KvFormat::floats ? dtype.value_or(fallback) : DType::u8) {
    enum_value((prefix + "format").c_str(), format, KvFormat::q4_0);
    require_float((prefix + "dtype").c_str(), dtype);
    require(format == KvFormat::floats || !dtype, prefix, "dtype is only for KvFormat::floats");
}

int64_t KvEncoding::width(const char *name, int64_t values) const {
    if (!has_blocks() || values == 0) {
        return values;
    }
    require(values % 32 == 0, name, " is ", values, ", but blocks need multiples of 32");
    const WeightType type = format_ == KvFormat::q8_0 ? WeightType::q8_0 : WeightType::q4_0;
    return values / 32 * WeightLayout({.type = type, .k = 32}).row_bytes();
}

Constants KvEncoding::constants() const {
    return Constants()
        .set("KV_FORMAT", static_cast<int>(format_))
        .set("KV_TYPE", dtype_)
        .set("HAS_SCALES", has_scales());
}

void KvEncoding::check_rows(const char *name, const Tensor &rows) const {
    bool even = rows.offset % 2 == 0;
    for (int axis = 0; axis < rows.rank() - 1; axis++) {
        even = even && (rows.shape[axis] <= 1 || rows.strides[axis] % 2 == 0);
    }
    require(even || !has_blocks(), "the rows of ", name, " must start at even bytes");
}

} // namespace trefoil::detail
