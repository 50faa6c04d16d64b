#include <algorithm>
#include <cmath>

#include "llm/checkpoint.h"
#include "support/errors.h"

namespace trefoil::llm {
namespace {

constexpr int64_t group = 32;

std::vector<double> read_group(const Array &floats, int64_t row, int64_t first) {
    const int64_t k = floats.shape[1];
    std::vector<double> values(std::min(group, k - first));
    for (int64_t i = 0; i < std::ssize(values); i++) {
        values[i] = floats[row * k + first + i];
    }
    return values;
}

int nearest_code(double value, double scale, int zero, int most) {
    return scale == 0 ? zero
                      : static_cast<int>(std::clamp<int64_t>(std::llround(value / scale) + zero, 0, most));
}

/// The weight of the largest magnitude in a block gets code 0, which stands for -8 times the scale.
Matrix to_q4_0(const Array &floats, const WeightFormat &format) {
    Matrix matrix{format, Array(DType::u8, {format.n, format.k / group * 18})};
    std::byte *block = matrix.w.bytes.data();
    for (int64_t row = 0; row < format.n; row++) {
        for (int64_t first = 0; first < format.k; first += group, block += 18) {
            const std::vector<double> values = read_group(floats, row, first);
            tools::write_element(block, DType::f16, 0, std::ranges::max(values, {}, [](double value) {
                                                           return std::abs(value);
                                                       }) / -8);
            const double scale = tools::read_element(block, DType::f16, 0);
            for (int i = 0; i < 16; i++) {
                block[2 + i] = static_cast<std::byte>(nearest_code(values[i], scale, 8, 15) |
                                                      nearest_code(values[i + 16], scale, 8, 15) << 4);
            }
        }
    }
    return matrix;
}

/// The codes of a group run from its least weight to its greatest.
Matrix to_affine(const Array &floats, WeightFormat format) {
    const int middle = format.type == WeightType::int4 ? 8 : 128;
    const int most = 2 * middle - 1;
    const tools::Shape groups{format.n, tools::divide_up(format.k, group)};
    format.group = group;
    format.offset = true;
    Matrix matrix{format, Array(DType::u8, floats.shape), Array(DType::f16, groups),
                  Array(DType::f16, groups)};
    for (int64_t row = 0, index = 0; row < format.n; row++) {
        for (int64_t first = 0; first < format.k; first += group, index++) {
            const std::vector<double> values = read_group(floats, row, first);
            const auto [low, high] = std::ranges::minmax(values);
            matrix.scale.set(index, (high - low) / most);
            const double scale = matrix.scale[index];
            matrix.offset.set(index, low + middle * scale);
            const double offset = matrix.offset[index];
            for (int64_t i = 0; i < std::ssize(values); i++) {
                matrix.w.set(row * format.k + first + i,
                             nearest_code(values[i] - offset, scale, middle, most));
            }
        }
    }
    return matrix;
}

} // namespace

void Matrix::append(const Matrix &rows) {
    if (rows.format.type != format.type) {
        throw tools::BadInput("the q, k and v projections have different types; pass --quantize");
    }
    format.n += rows.format.n;
    for (const auto plane : {&Matrix::w, &Matrix::scale, &Matrix::offset}) {
        Array &own = this->*plane;
        if (!own.shape.empty()) {
            own.shape[0] = format.n;
            own.bytes.append_range((rows.*plane).bytes);
        }
    }
}

Matrix quantize(Array floats, WeightType type) {
    const WeightFormat format{.type = type, .n = floats.shape[0], .k = floats.shape[1]};
    tools::must(packed_size(format));
    if (type == WeightType::q4_0) {
        return to_q4_0(floats, format);
    }
    if (type == WeightType::int4 || type == WeightType::int8) {
        return to_affine(floats, format);
    }
    const auto dtype = static_cast<DType>(type); // Both start with f32, f16, bf16.
    return {format, dtype == floats.dtype ? std::move(floats) : floats.as(dtype)};
}

} // namespace trefoil::llm
