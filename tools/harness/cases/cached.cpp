#include "harness/cases/cached.h"

#include <utility>

#include "harness/cases/quantized.h"

namespace trefoil::tools {

Cached::Cached(Builder &b, const std::string &name, KvFormat format, DType dtype, const Shape &shape,
               const std::function<bool(int64_t)> &holds)
    : format(format), dim(shape[3]) {
    const auto or_else = [&](const Generator &generate, int64_t width, double poison) {
        return [=, each = width * shape[2]](Random &random, int64_t i) {
            return holds(i / each) ? generate(random, i) : poison;
        };
    };
    if (format == KvFormat::floats) {
        stored = b.inputs.exact(name, "kv_dtype", dtype, shape, or_else(spread(1), dim, NAN));
    } else if (const GgufType *blocks = blocks_of(format)) {
        const int64_t bytes = dim / blocks->weights * blocks->bytes;
        stored = b.inputs.exact(name, "kv_format", DType::u8, {shape[0], shape[1], shape[2], bytes},
                                or_else(blocks->random_bytes(1), bytes, 255));
    } else {
        stored = b.inputs.exact(name, "kv_format", DType::u8, shape,
                                format == KvFormat::fp8 ? e4m3_codes() : whole_numbers(0, 255));
        scales = b.inputs.converted(name + "_scale", DType::f32, {shape[0], shape[1], shape[2]},
                                    or_else(uniform(0.005, 0.015), 1, NAN));
    }
}

std::vector<double> Cached::row(int64_t index) const {
    if (format == KvFormat::floats) {
        return values_of(*stored, index * dim, dim);
    }
    return dequantized(format, &stored->bytes[index * stored->shape[3]], dim, value_or(scales, index, 0));
}

double Cached::row_bytes() const {
    return static_cast<double>(stored->shape[3] * size_of(stored->dtype) + (scales ? 4 : 0));
}

Cached Cached::channels(int64_t first, int64_t count) const {
    const GgufType *blocks = blocks_of(format);
    if (first + count > dim || (blocks != nullptr && first % blocks->weights != 0)) {
        throw BadInput("v_in_k is {}, but dim_v channels from there must lie within dim, in whole blocks",
                       first);
    }
    Shape shape = stored->shape;
    const int64_t width = std::exchange(shape[3], elements(count));
    Array part(stored->dtype, shape);
    for (int64_t i = 0; i < part.size(); i++) {
        part.set(i, (*stored)[i / shape[3] * width + elements(first) + i % shape[3]]);
    }
    Cached made = *this;
    made.dim = count;
    made.stored = std::make_shared<Array>(std::move(part));
    return made;
}

Cached Cached::with_rows(const std::map<int64_t, std::vector<double>> &rows, double doubt) const {
    Array changed = *stored;
    Array ties(DType::u8, stored->shape);
    std::optional<Array> changed_scales = scales ? std::optional(*scales) : std::nullopt;
    for (auto [index, values] : rows) {
        if (format != KvFormat::floats) {
            const QuantizedRow quantized(format, values);
            std::vector<double> certain(quantized.bytes.size());
            expect_bytes(format, values, doubt, certain);
            for (int64_t i = 0; i < std::ssize(certain); i++) {
                ties.set(index * std::ssize(certain) + i, std::isnan(certain[i]) ? 1 : 0);
            }
            values.assign(quantized.bytes.begin(), quantized.bytes.end());
            if (quantized.scale) {
                changed_scales->set(index, *quantized.scale);
            }
        }
        for (int64_t i = 0; i < std::ssize(values); i++) {
            changed.set(index * std::ssize(values) + i, values[i]);
        }
    }
    Cached made = *this;
    made.stored = std::make_shared<Array>(std::move(changed));
    made.doubtful = std::make_shared<Array>(std::move(ties));
    made.scales = scales ? std::make_shared<Array>(std::move(*changed_scales)) : nullptr;
    return made;
}

Cached Cached::in_pages(const Array &table, int64_t page, int64_t pool) const {
    const auto spread_out = [&](const Input &flat) -> Input {
        if (!flat) {
            return nullptr;
        }
        Shape shape = flat->shape;
        const int64_t tokens = std::exchange(shape[1], page);
        const int64_t batch = std::exchange(shape[0], pool);
        Array pages(flat->dtype, shape);
        std::ranges::fill(pages.bytes, std::byte{0xff});
        const int64_t each = std::ssize(pages.bytes) / pool / page;
        for (int64_t i = 0; i < batch * tokens; i++) {
            const int64_t number = std::llround(table[i / tokens * table.shape[1] + i % tokens / page]);
            std::copy_n(&flat->bytes[i * each], each,
                        &pages.bytes[(number * page + i % tokens % page) * each]);
        }
        return std::make_shared<Array>(std::move(pages));
    };
    Cached paged = *this;
    paged.stored = spread_out(stored);
    paged.doubtful = spread_out(doubtful);
    paged.scales = spread_out(scales);
    return paged;
}

} // namespace trefoil::tools
