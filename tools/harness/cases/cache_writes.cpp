#include "harness/cases/cache_writes.h"

namespace trefoil::tools {
namespace {

QuantizedRow zeros_of(const CacheWrites &cache) {
    return {cache.format, std::vector<double>(cache.shape.back())};
}

Shape scale_shape(const CacheWrites &cache) { return {cache.shape.begin(), cache.shape.end() - 1}; }

Shape byte_shape(const CacheWrites &cache) {
    Shape shape = cache.shape;
    shape.back() = std::ssize(zeros_of(cache).bytes);
    return shape;
}

} // namespace

void CacheWrites::expect(Builder &b, double doubt, const Source &source) const {
    const int64_t width = shape.back();
    if (format == KvFormat::floats) {
        b.output({name, dtype, shape, [=, before = before](int64_t row, ReferenceRow out) {
                      if (!source(row, out)) {
                          std::ranges::copy(values_of(*before, row * width, width), out.values.begin());
                      }
                  }});
        return;
    }
    const auto values_in = [=](int64_t row) {
        std::vector<double> values(width);
        std::vector<double> terms(width);
        return source(row, {values, terms}) ? std::optional(values) : std::nullopt;
    };
    // Rows that are left alone keep the rig's bytes of 0xff.
    b.output({name, DType::u8, byte_shape(*this), [=, format = format](int64_t row, ReferenceRow out) {
                  if (const auto values = values_in(row)) {
                      expect_bytes(format, *values, doubt, out.values);
                  } else {
                      std::ranges::fill(out.values, 255);
                  }
              }});
    if (zeros_of(*this).scale) {
        b.output(
            {scale_name, DType::f32, scale_shape(*this), [=, format = format](int64_t row, ReferenceRow out) {
                 for (int64_t i = 0; i < std::ssize(out.values); i++) {
                     const auto values = values_in(row * std::ssize(out.values) + i);
                     out.values[i] = values ? *QuantizedRow(format, *values).scale : NAN;
                 }
             }});
    }
}

Tensor CacheWrites::rows(Rig &rig) const {
    return format == KvFormat::floats ? rig.output(name, dtype, shape, before)
                                      : rig.output(name, DType::u8, byte_shape(*this));
}

Tensor CacheWrites::scales(Rig &rig) const {
    return format != KvFormat::floats && zeros_of(*this).scale
               ? rig.output(scale_name, DType::f32, scale_shape(*this))
               : Tensor();
}

std::size_t CacheWrites::row_bytes() const {
    if (format == KvFormat::floats) {
        return shape.back() * size_of(dtype);
    }
    const QuantizedRow row = zeros_of(*this);
    return row.bytes.size() + (row.scale ? sizeof(float) : 0);
}

} // namespace trefoil::tools
