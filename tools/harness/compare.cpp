#include "harness/compare.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <format>
#include <future>
#include <thread>

namespace trefoil::tools {
namespace {

constexpr std::size_t few_outputs = 64;
/// Sums count as cancelling when they are this much smaller than their terms. Random terms give about 1.
constexpr double cancelling = 0.1;

/// The distance between neighbouring values of a type at `value`.
double ulp(DType dtype, double value) {
    if (!is_float(dtype)) {
        return 1;
    }
    constexpr std::array fraction_bits{23, 10, 7};
    const int least_exponent = dtype == DType::f16 ? -14 : -126;
    const int exponent =
        std::isfinite(value) && value != 0 ? std::max(std::ilogb(value), least_exponent) : least_exponent;
    return std::ldexp(1, exponent - fraction_bits.at(static_cast<std::size_t>(dtype)));
}

double rounded(DType dtype, double value) {
    std::array<std::byte, 8> bytes{};
    write_element(bytes.data(), dtype, 0, value);
    return read_element(bytes.data(), dtype, 0);
}

/// A reference beyond the type's range expects the infinity that it rounds to.
double error_of(double got, double expected, DType dtype) {
    if (std::isfinite(got) && std::isfinite(expected)) {
        return std::abs(got - expected);
    }
    if (!is_float(dtype)) {
        return std::isnan(expected) ? 0 : INFINITY;
    }
    return (std::isnan(got) && std::isnan(expected)) || got == rounded(dtype, expected) ? 0 : INFINITY;
}

/// What each element may be off by.
class Bounds {
  public:
    Bounds(const Reference &reference, double tolerance)
        : reference_(reference), tolerance_(is_float(reference.dtype) ? tolerance : 0),
          slack(tolerance_ > 0 ? ulp(reference.dtype, 0) : 0) {
        double terms = 0;
        for (std::size_t i = 0; i < reference.values.size(); i++) {
            if (std::isfinite(reference.values[i])) {
                largest_ = std::max(largest_, std::abs(reference.values[i]));
                norm += reference.values[i] * reference.values[i];
                terms += reference.term_squares[i];
            }
        }
        norm = std::sqrt(norm);
        per_element = reference.values.size() < few_outputs || norm < cancelling * std::sqrt(terms);
    }

    [[nodiscard]] double of(std::size_t i) const {
        const double own = std::abs(reference_.values[i]) + 4 * std::sqrt(reference_.term_squares[i]);
        return slack + tolerance_ * (per_element && std::isfinite(own) ? own : 10 * largest_);
    }

  private:
    const Reference &reference_;
    double tolerance_;
    double largest_ = 0;

  public:
    double slack; ///< The type's smallest subnormal.
    double norm = 0;
    bool per_element = false;
};

Shape unravel(int64_t index, const Shape &shape) {
    Shape place(shape.size());
    for (auto axis = std::ssize(shape) - 1; axis >= 0; axis--) {
        place[axis] = index % shape[axis];
        index /= shape[axis];
    }
    return place;
}

} // namespace

Reference::Reference(const Output &output, int64_t max_rows)
    : dtype(output.dtype), shape(output.shape), width(shape.empty() ? 1 : shape.back()) {
    const int64_t all = width > 0 ? count_of(shape) / width : 0;
    const int64_t count = std::min(all, max_rows);
    for (int64_t i = 0; i < count; i++) {
        rows.push_back(count == all ? i : i * (all - 1) / std::max<int64_t>(count - 1, 1));
    }
    values.resize(count * width);
    term_squares.resize(values.size());

    std::atomic<int64_t> next = 0;
    std::vector<std::future<void>> workers(
        std::min<int64_t>(count, std::max(1U, std::thread::hardware_concurrency())));
    for (auto &worker : workers) {
        worker = std::async(std::launch::async, [&] {
            for (int64_t i = next++; i < count; i = next++) {
                output.reference(rows[i], {std::span(values).subspan(i * width, width),
                                           std::span(term_squares).subspan(i * width, width)});
            }
        });
    }
    for (auto &worker : workers) {
        worker.get();
    }
}

Reference::Reference(Reference exact, const Array &other) : Reference(std::move(exact)) {
    for (std::size_t i = 0; i < values.size(); i++) {
        values[i] = is_float(dtype) || !std::isnan(values[i]) ? other[index(i)] : NAN;
    }
}

Comparison compare(const Array &got, const Reference &reference, double tolerance) {
    const Bounds bounds(reference, tolerance);
    Comparison result;
    double squares = 0;
    double squares_past_slack = 0;
    std::size_t worst = 0;
    for (std::size_t i = 0; i < reference.values.size(); i++) {
        const double value = got[reference.index(i)];
        const double error = error_of(value, reference.values[i], reference.dtype);
        result.nans += std::isnan(value) ? 1 : 0;
        result.passed = result.passed && error <= bounds.of(i);
        if (std::isinf(error)) {
            result.unexpected++;
        } else {
            squares += error * error;
            squares_past_slack += std::pow(std::max(error - bounds.slack, 0.0), 2);
        }
        if (error > result.worst_error) {
            result.worst_error = error;
            worst = i;
        }
    }
    result.relative_l2 = squares > 0 ? std::sqrt(squares) / bounds.norm : 0;
    result.passed =
        result.passed && (bounds.per_element || std::sqrt(squares_past_slack) <= tolerance * bounds.norm);
    if (!reference.values.empty()) {
        result.worst_index = unravel(reference.index(worst), reference.shape);
        result.worst_got = got[reference.index(worst)];
        result.worst_expected = reference.values[worst];
        result.worst_ulps = result.worst_error / ulp(reference.dtype, result.worst_expected);
    }
    return result;
}

std::string draw_errors(const Array &got, const Reference &reference, double tolerance) {
    constexpr std::string_view marks = " .:+#N";
    const Bounds bounds(reference, tolerance);
    const int64_t rows = std::ssize(reference.rows);
    const int64_t cell_rows = std::max<int64_t>(divide_up(rows, 24), 1);
    const int64_t cell_columns = std::max<int64_t>(divide_up(reference.width, 64), 1);
    const int64_t columns = divide_up(reference.width, cell_columns);

    std::string drawing = std::format("  each cell is {} rows x {} columns; of an element's bound: . under "
                                      "1%  : under 10%  + within it  # past it  N NaN or infinite\n",
                                      cell_rows, cell_columns);
    for (int64_t first = 0; first < rows; first += cell_rows) {
        std::vector<std::size_t> levels(columns);
        for (int64_t i = first * reference.width; i < std::min(first + cell_rows, rows) * reference.width;
             i++) {
            const double error = error_of(got[reference.index(i)], reference.values[i], reference.dtype);
            const std::array thresholds{0.0, bounds.of(i) / 100, bounds.of(i) / 10, bounds.of(i),
                                        std::numeric_limits<double>::max()};
            std::size_t &level = levels[i % reference.width / cell_columns];
            level = std::max<std::size_t>(level, std::ranges::count_if(thresholds, [&](double threshold) {
                                              return error > threshold;
                                          }));
        }
        drawing += "  |";
        for (const std::size_t level : levels) {
            drawing += marks[level];
        }
        drawing += std::format("| from {}\n",
                               to_text(unravel(reference.index(first * reference.width), reference.shape)));
    }
    return drawing;
}

} // namespace trefoil::tools
