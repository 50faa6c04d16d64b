#include "harness/cases/attention_problem.h"
#include "harness/cases/quantized.h"

namespace trefoil::tools {

Appended::Appended(Builder &b, AttentionProblem &problem)
    : rotation(b, problem.desc.dim), q(problem.q), k(problem.k), v(problem.v) {
    AttentionDesc &desc = problem.desc;
    desc.rotation = rotation.desc;
    b.check(desc);
    const Shape axes = problem.query_axes();
    new_k = b.inputs.exact("new_k", "dtype", b.dtype, {axes[0], axes[1], desc.kv_heads, desc.dim}, spread(1));
    if (!problem.v_in_k) {
        new_v = b.inputs.exact("new_v", "dtype", b.dtype, {axes[0], axes[1], desc.kv_heads, desc.dim_v},
                               spread(1));
    }
    rotation.read_tensors(b, axes[0] * axes[1]);
    desc.rotation = rotation.desc;

    const auto turned = [&](const Array &heads, int64_t row, bool of_keys) {
        std::vector<double> values(desc.dim);
        std::vector<double> terms(desc.dim);
        rotation.apply(values_of(heads, row * desc.dim, desc.dim), of_keys, row / heads.shape[2],
                       {values, terms});
        return values;
    };
    Array turned_q = *q;
    for (int64_t row = 0; row < q->size() / desc.dim; row++) {
        const std::vector<double> values = turned(*q, row, false);
        for (int i = 0; i < desc.dim; i++) {
            turned_q.set(row * desc.dim + i, values[i]);
        }
    }

    std::map<int64_t, std::vector<double>> keys;
    std::map<int64_t, std::vector<double>> values;
    for (int64_t sequence = 0; sequence < problem.batch; sequence++) {
        const int64_t position = problem.position(sequence);
        const int64_t end = std::min(position + problem.queries_in(sequence), problem.length(sequence));
        for (int64_t key = std::max<int64_t>(position, 0); key < end; key++) {
            for (int head = 0; head < desc.kv_heads; head++) {
                const int64_t from = (problem.first_query(sequence) + key - position) * desc.kv_heads + head;
                const int64_t to = (sequence * problem.keys + key) * desc.kv_heads + head;
                keys[to] = turned(*new_k, from, true);
                if (new_v) {
                    values[to] = values_of(*new_v, from * desc.dim_v, desc.dim_v);
                }
            }
        }
    }
    problem.q = std::make_shared<Array>(std::move(turned_q));
    problem.k = std::make_shared<Cached>(k->with_rows(keys, rotation_doubt));
    problem.v = std::make_shared<Cached>(new_v ? v->with_rows(values, 0)
                                               : problem.k->channels(*problem.v_in_k, desc.dim_v));
}

} // namespace trefoil::tools
