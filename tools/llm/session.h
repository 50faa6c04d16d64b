// What trefoil-llm does with a decoder: generate, or benchmark.
#pragma once

#include "llm/decoder.h"

namespace trefoil::llm {

struct Outcome {
    std::vector<int32_t> tokens; ///< The generated ones.
    Array logits;                ///< After the prompt, and after each generated token but the last.
    double prefill_seconds = 0;
    double token_seconds = 0; ///< The median; 0 if no single token was fed.
};

/// Greedy, up to `count` tokens or one of `stop_tokens`. Keeps the first `kept_logits` rows of logits.
Outcome generate(Decoder &decoder, std::span<const int32_t> prompt, int count,
                 std::span<const int> stop_tokens, int kept_logits);

/// Medians of wall time, from submitting to finished logits: for the prompt from an empty cache, and for
/// `draft` tokens that bring the sequence to `context`. The logits are those of both.
Outcome benchmark(Decoder &decoder, std::span<const int32_t> tokens, int prefill, int context, int draft);

/// One kind of launch in a short step.
struct Span {
    const char *name;
    int launches;
    double seconds; ///< Of them all.
};

/// After benchmark. Launches overlap, so a kind's time is what it adds to a step with only the kinds before
/// it.
std::vector<Span> timeline(Decoder &decoder, int layers);

} // namespace trefoil::llm
