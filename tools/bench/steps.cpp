#include "bench/steps.h"

#include "bench/chain.h"
#include "support/statistics.h"

namespace trefoil::tools {
namespace {

constexpr int passes = 7;

struct Count {
    int64_t rows;
    Chain chain;
    std::vector<double> samples;
};

std::vector<int64_t> row_counts(int64_t most) {
    std::vector<int64_t> counts;
    for (int64_t rows = 1; rows < most; rows += rows < 16     ? rows
                                                : rows < 320  ? 16
                                                : rows < 1024 ? 64
                                                : rows < 2048 ? 128
                                                              : 512) {
        counts.insert(counts.end(), {rows, rows + 1});
    }
    counts.push_back(most);
    counts.erase(std::unique(counts.begin(), counts.end()), counts.end());
    return counts;
}

} // namespace

std::optional<nlohmann::ordered_json> time_steps(const Case &problem, Rig &rig,
                                                 const std::function<bool()> &checks) {
    if (!problem.by_rows) {
        throw BadInput("--steps takes a linear with rows, and without layout or residual");
    }
    const int64_t most = problem.outputs[0].shape[0];
    const std::size_t all_copies = copies_for(rig.device.info(), problem.by_rows->weight_bytes);
    const auto encode = problem.by_rows->bind(rig, all_copies);
    encode(most, 0);
    if (!checks()) {
        return std::nullopt;
    }

    std::vector<Count> counts;
    for (const int64_t rows : row_counts(most)) {
        // Many rows are not bound by reading the weights.
        const std::size_t copies = rows > 128 ? std::min<std::size_t>(all_copies, 4) : all_copies;
        const ChainMaker chains =
            recorded(rig.stream, [&](std::size_t turn) { encode(rows, turn % copies); });
        counts.push_back({rows, chain_for(chains, copies, brief)});
    }
    // A GPU's clocks follow its load of a moment ago, so each pass has another order.
    Random random = seeded(0, "order");
    for (int pass = 0; pass < passes; pass++) {
        std::ranges::shuffle(counts, random);
        for (Count &count : counts) {
            count.samples.push_back(count.chain());
        }
    }
    std::ranges::sort(counts, {}, &Count::rows);

    std::vector<std::pair<int64_t, double>> times;
    std::pair<int64_t, double> cheapest; // By time for each row.
    nlohmann::ordered_json worst{{"ratio", 0.0}, {"from", most}, {"to", most}};
    for (const auto &[rows, chain, samples] : counts) {
        const double each = median(samples) / static_cast<double>(rows);
        if (!times.empty() && each / cheapest.second > worst["ratio"]) {
            worst = {{"ratio", each / cheapest.second}, {"from", cheapest.first}, {"to", rows}};
        }
        cheapest = times.empty() || each < cheapest.second ? std::pair(rows, each) : cheapest;
        times.emplace_back(rows, median(samples) * 1e6);
    }
    return {{{"worst_step", worst}, {"rows_and_microseconds", times}}};
}

} // namespace trefoil::tools
