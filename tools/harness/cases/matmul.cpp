#include "trefoil/matmul.h"

#include <algorithm>

#include "harness/cases/builder.h"

namespace trefoil::tools {

namespace {

Shape leading(const Array &array) { return {array.shape.begin(), array.shape.end() - 2}; }

Shape broadcast(Shape a, Shape b) {
    const std::size_t rank = std::max(a.size(), b.size());
    a.insert(a.begin(), rank - a.size(), 1);
    b.insert(b.begin(), rank - b.size(), 1);
    Shape both(rank);
    for (std::size_t axis = 0; axis < rank; axis++) {
        if (a[axis] != b[axis] && a[axis] != 1 && b[axis] != 1) {
            throw BadInput("the leading axes of a, {}, and of b, {}, do not broadcast", to_text(a),
                           to_text(b));
        }
        both[axis] = a[axis] == 1 ? b[axis] : a[axis];
    }
    return both;
}

/// Which matrix of an operand serves matrix `index` of the result.
int64_t source_matrix(int64_t index, const Shape &result, const Shape &own) {
    int64_t found = 0;
    int64_t stride = 1;
    for (std::size_t back = 1; back <= own.size(); back++) {
        const int64_t size = own[own.size() - back];
        found += index % result[result.size() - back] % size * stride;
        index /= result[result.size() - back];
        stride *= size;
    }
    return found;
}

/// Each matrix as `rows` runs of k values.
std::vector<double> k_last(const Array &array, int64_t rows, int64_t k, bool k_first) {
    std::vector<double> values(array.size());
    for (int64_t i = 0; i < array.size(); i++) {
        values[i] = array[k_first ? i - i % (rows * k) + i % k * rows + i / k % rows : i];
    }
    return values;
}

} // namespace

void matmul_case(Builder &b) {
    const int64_t m = b.keys.size("m");
    const int64_t n = b.keys.size("n");
    const int64_t k = b.keys.size("k");
    const int64_t batch = b.keys.size("batch", 1);
    const int shared = b.keys.choice("broadcast", {"none", "a", "b"}, 0);
    const DType b_dtype = b.keys.dtype("b_dtype", b.dtype);
    const DType out_dtype = b.keys.dtype("out", b.dtype);
    b.made.compute = b.keys.dtype("compute", b_dtype == b.dtype ? b.dtype : DType::f32);
    MatmulDesc desc{.dtype = b.dtype,
                    .b_dtype = b_dtype,
                    .out_dtype = out_dtype,
                    .compute = b.made.compute,
                    .ta = b.keys.flag("ta"),
                    .tb = b.keys.flag("tb"),
                    .m = Range::exactly(m),
                    .n = Range::exactly(n)};

    const auto shape = [&](bool batched, int64_t rows, int64_t columns) {
        if (!b.inputs.random()) {
            return Shape{any_axes, rows, columns};
        }
        return batched && batch != 1 ? Shape{batch, rows, columns} : Shape{rows, columns};
    };
    const Input left = b.inputs.exact("a", "dtype", b.dtype,
                                      shape(shared != 1, desc.ta ? k : m, desc.ta ? m : k), spread(1));
    const Input right =
        b.inputs.exact("b", "b_dtype", b_dtype, shape(shared != 2, desc.tb ? n : k, desc.tb ? k : n),
                       spread(1 / std::sqrt(k + 1)));
    const Input bias =
        b.inputs.wants(b.keys, "bias") ? b.inputs.floats("bias", b.dtype, {n}, spread(1)) : nullptr;
    const Shape batches = broadcast(leading(*left), leading(*right));
    if (b.keys.has("batch") && count_of(batches) != batch) {
        throw BadInput("batch is {}, but the leading axes of a and b give {}", batch, to_text(batches));
    }
    Shape out_shape = batches;
    out_shape.insert(out_shape.end(), {m, n});
    desc.bias = dtype_of(bias);
    desc.batch = Range::exactly(count_of(batches));
    desc.aligned =
        b.made.placement.keeps_alignment() && left->shape.back() % 8 == 0 && right->shape.back() % 8 == 0;

    b.set_tolerance({b.dtype, b_dtype, out_dtype, desc.compute, desc.bias});
    b.reads({left, right, bias});
    b.made.flops = 2 * static_cast<double>(count_of(out_shape)) * static_cast<double>(k);

    const auto rows = lazily([=] { return k_last(*left, m, k, desc.ta); });
    const auto columns = lazily([=] { return k_last(*right, n, k, !desc.tb); });
    if (leading(*left) == leading(*right) && !bias) {
        b.made.plain = {m,       n,  k,       left,    static_cast<WeightType>(b_dtype),
                        {right}, {}, columns, desc.ta, !desc.tb};
        b.made.plain->batch = count_of(batches);
    }
    b.output({"out", out_dtype, out_shape, [=](int64_t row, ReferenceRow out) {
                  const auto a = std::span(rows()).subspan(
                      (source_matrix(row / m, batches, leading(*left)) * m + row % m) * k, k);
                  const double *matrix =
                      columns().data() + source_matrix(row / m, batches, leading(*right)) * n * k;
                  for (int64_t j = 0; j < n; j++) {
                      const Sum sum = dot(value_or(bias, j, 0), a, matrix + j * k);
                      out.values[j] = sum.value;
                      out.term_squares[j] = sum.term_squares;
                  }
              }});

    b.runs(
        desc,
        [=](Rig &rig) {
            return Matmul::Args{rig.input(left), rig.input(right), rig.input(bias),
                                rig.output("out", out_dtype, out_shape)};
        },
        desc.aligned);
}

} // namespace trefoil::tools
