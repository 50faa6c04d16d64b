#include "llm/session.h"

#include "support/statistics.h"

namespace trefoil::llm {
namespace {

double timed_feed(Decoder &decoder, std::span<const int32_t> tokens) {
    const tools::Stopwatch watch;
    decoder.feed(tokens);
    return watch.seconds();
}

void keep_logits(Decoder &decoder, Array &rows) {
    const Array row = decoder.logits();
    rows.bytes.append_range(row.bytes);
    rows.shape = {rows.size() / row.size(), row.size()};
}

/// Feeds the same tokens at the same place again and again, for about half a second.
double median_feed(Decoder &decoder, int64_t length, std::span<const int32_t> tokens, Outcome &outcome) {
    std::vector<double> times;
    for (double spent = 0; times.size() < 3 || (spent < 0.5 && times.size() < 200);) {
        decoder.rewind(length);
        spent += times.emplace_back(timed_feed(decoder, tokens));
    }
    outcome.tokens.push_back(decoder.best_token());
    keep_logits(decoder, outcome.logits);
    return tools::median(times);
}

} // namespace

Outcome generate(Decoder &decoder, std::span<const int32_t> prompt, int count,
                 std::span<const int> stop_tokens, int kept_logits) {
    Outcome outcome{.prefill_seconds = timed_feed(decoder, prompt)};
    std::vector<double> times;
    while (true) {
        if (std::ssize(outcome.tokens) < kept_logits) {
            keep_logits(decoder, outcome.logits);
        }
        const int32_t token = outcome.tokens.emplace_back(decoder.best_token());
        if (std::ssize(outcome.tokens) >= count || std::ranges::contains(stop_tokens, token)) {
            break;
        }
        times.push_back(timed_feed(decoder, {&token, 1}));
    }
    outcome.token_seconds = times.empty() ? 0 : tools::median(times);
    return outcome;
}

Outcome benchmark(Decoder &decoder, std::span<const int32_t> tokens, int prefill, int context, int draft) {
    Outcome outcome;
    outcome.prefill_seconds = median_feed(decoder, 0, tokens.first(prefill), outcome);
    decoder.rewind(0);
    decoder.feed(tokens.first(context - draft));
    outcome.token_seconds =
        median_feed(decoder, context - draft, tokens.subspan(context - draft, draft), outcome);
    return outcome;
}

std::vector<Span> timeline(Decoder &decoder, int layers) {
    std::vector<Span> spans;
    double before = 0;
    for (const char *name : {"embed", "qkv", "attention", "output", "down", "gate_up", "head", "argmax"}) {
        const auto launch = static_cast<Launch>(spans.size());
        const double until = decoder.time_until(launch);
        spans.push_back(
            {name, launch >= Launch::qkv && launch <= Launch::gate_up ? layers : 1, until - before});
        before = until;
    }
    return spans;
}

} // namespace trefoil::llm
