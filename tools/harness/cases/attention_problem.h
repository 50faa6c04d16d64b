// The tensors of an attention problem, and its float64 reference.
#pragma once

#include "harness/cases/cached.h"
#include "harness/cases/rotation.h"
#include "trefoil/attention.h"

namespace trefoil::tools {

inline constexpr double minus_infinity = -std::numeric_limits<double>::infinity();

struct AttentionProblem {
    [[nodiscard]] int64_t length(int64_t sequence) const {
        return std::clamp<int64_t>(std::llround(value_or(kv_len, sequence, static_cast<double>(keys))), 0,
                                   keys);
    }

    /// Where a sequence's queries start among those of all. `batch` gives their end.
    [[nodiscard]] int64_t first_query(int64_t sequence) const {
        return std::llround(value_or(q_offsets, sequence, static_cast<double>(sequence * queries)));
    }
    [[nodiscard]] int64_t queries_in(int64_t sequence) const {
        return first_query(sequence + 1) - first_query(sequence);
    }
    [[nodiscard]] Shape query_axes() const {
        return q_offsets ? Shape{1, batch * queries} : Shape{batch, queries};
    }

    /// Of a sequence's first query.
    [[nodiscard]] int64_t position(int64_t sequence) const {
        return q_pos ? std::llround((*q_pos)[sequence]) : length(sequence) - queries_in(sequence);
    }

    /// The keys from `first` up to `end` are those that causality and the window let a query see.
    [[nodiscard]] std::pair<int64_t, int64_t> visible(int64_t sequence, int64_t query) const {
        const int64_t own = position(sequence) + query;
        return {desc.window > 0 ? std::max<int64_t>(own - desc.window + 1, 0) : 0,
                desc.causal ? std::min(own + 1, length(sequence)) : length(sequence)};
    }

    [[nodiscard]] double mask_at(int64_t sequence, int64_t head, int64_t query, int64_t key) const {
        if (!mask) {
            return 0;
        }
        const Shape &shape = mask->shape;
        const int64_t column = key - std::max<int64_t>(length(sequence) - shape[3], 0);
        const int64_t row = q_offsets ? first_query(sequence) + query : query;
        return column < 0 ? 0
                          : (*mask)[((sequence % shape[0] * shape[1] + head % shape[1]) * shape[2] + row) *
                                        shape[3] +
                                    column];
    }

    /// Adds one head of one query to `out`, unless that is empty, and returns its lse.
    [[nodiscard]] double attend(int64_t row, ReferenceRow out) const {
        const int64_t head = row % desc.heads;
        int64_t sequence = q_offsets ? 0 : row / desc.heads / queries;
        while (first_query(sequence + 1) <= row / desc.heads) {
            sequence++;
        }
        const int64_t query = row / desc.heads - first_query(sequence);
        const std::vector<double> asked = values_of(*q, row * desc.dim, desc.dim);
        const double sink = value_or(sinks, head, minus_infinity);

        std::vector<std::pair<int64_t, double>> scores; // By row of k and v.
        double top = sink;
        for (auto [key, end] = visible(sequence, query); key < end; key++) {
            const double masked = mask_at(sequence, head, query, key);
            if (masked != minus_infinity) {
                const int64_t at =
                    (sequence * keys + key) * desc.kv_heads + head / (desc.heads / desc.kv_heads);
                double score = scale * dot(0, asked, k->row(at).data()).value;
                score = desc.softcap > 0 ? desc.softcap * std::tanh(score / desc.softcap) : score;
                top =
                    std::max(top, scores.emplace_back(at, score + value_or(slopes, head, 1) * masked).second);
            }
        }
        if (scores.empty()) {
            return sink;
        }
        double total = std::exp(sink - top);
        for (const auto &[at, score] : scores) {
            total += std::exp(score - top);
        }
        for (const auto &[at, score] : scores) {
            const double weight = std::exp(score - top) / total;
            const std::vector<double> values = out.values.empty() ? std::vector<double>() : v->row(at);
            for (int64_t i = 0; i < std::ssize(values); i++) {
                const double term = weight * values[i];
                out.values[i] += term;
                out.term_squares[i] += term * term;
            }
        }
        return top + std::log(total);
    }

    AttentionDesc desc;
    double scale = 0;
    int64_t batch = 0, queries = 0, keys = 0;
    std::shared_ptr<const Cached> k, v;
    std::optional<int64_t> v_in_k; ///< The channel of k at which v starts, if it is a view of that.
    Input q, q_offsets, kv_len, q_pos, mask, sinks, slopes;
};

/// What `rotation` does before attention.
struct Appended {
    /// Reads the rotation and the new keys and values. `problem` is left with q and the cache that they give.
    Appended(Builder &b, AttentionProblem &problem);

    Rotation rotation;
    Input q, new_k, new_v;
    std::shared_ptr<const Cached> k, v; ///< As they were before.
};

} // namespace trefoil::tools
