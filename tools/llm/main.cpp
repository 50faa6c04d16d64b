// trefoil-llm: runs a language model on every device, and shows how fast each is and whether they agree.
#include <format>
#include <print>

#include <nlohmann/json.hpp>
#include <unistd.h>

#include "llm/session.h"
#include "support/command_line.h"
#include "support/files.h"
#include "support/random.h"
#include "support/safetensors.h"
#include "support/statistics.h"

namespace trefoil::llm {
namespace {

using tools::BadInput;
using Json = nlohmann::ordered_json;

constexpr int max_tokens = 1 << 20;
constexpr int max_draft_tokens = 64;
/// Devices are compared on this many steps, unless all logits are to be saved.
constexpr int compared_steps = 32;

struct Options {
    explicit Options(tools::CommandLine &line) {
        const CLI::Range tokens_range(1, max_tokens);
        auto *folder =
            line.add_option("--model", model, "A Hugging Face folder with a Llama, Qwen2 or Qwen3 model")
                ->check(CLI::ExistingDirectory);
        line.add_option("--random", shapes, "Random weights in this model's shapes")
            ->check(CLI::IsMember(named_shapes()))
            ->excludes(folder)
            ->capture_default_str();
        line.add_option("--seed", seed, "For random weights and random prompts");
        line.add_option("--quantize", quantize,
                        "Convert the matrices at load. Default: as stored; q4_0 for random weights")
            ->check(CLI::IsMember(weight_types));
        line.add_option("--dtype", dtype,
                        "Of activations, products and the cache. Default: as stored; f16 for random weights")
            ->check(CLI::IsMember(dtypes));
        auto *ids =
            line.add_option("--tokens", prompt, "The prompt's token ids, with commas. Default: 8 random ones")
                ->delimiter(',');
        line.add_option("--generate", count, "The most tokens to generate")
            ->check(tokens_range)
            ->capture_default_str();
        auto *timing =
            line.add_flag("--bench", bench, "Time a prefill and a single token in place of generating")
                ->excludes(ids);
        line.add_option("--prefill", prefill, "The tokens in the timed prefill")
            ->check(tokens_range)
            ->needs(timing)
            ->capture_default_str();
        line.add_option("--context", context, "The length at the timed token")
            ->check(tokens_range)
            ->needs(timing)
            ->capture_default_str();
        line.add_option("--draft", draft, "The tokens in the timed step, each with its logits")
            ->check(CLI::Range(1, max_draft_tokens))
            ->needs(timing)
            ->capture_default_str();
        line.add_flag("--timeline", timeline, "Also time each kind of launch in that step")->needs(timing);
        line.add_option("--logits", logits, "A folder for each step's logits, as <device>.safetensors");
        line.add_option("--export-packs", packs, "A folder for the model's programs, as <device>.pack");
        line.add_option("--report", report, "A file for the results as JSON");
    }

    const std::map<std::string, WeightType> weight_types{
        {"f32", WeightType::f32},   {"f16", WeightType::f16},   {"bf16", WeightType::bf16},
        {"int4", WeightType::int4}, {"int8", WeightType::int8}, {"q4_0", WeightType::q4_0}};
    const std::map<std::string, DType> dtypes{
        {"f32", DType::f32}, {"f16", DType::f16}, {"bf16", DType::bf16}};

    std::string model, shapes = "smollm2-135m", quantize, dtype, logits, packs, report;
    uint32_t seed = 0;
    std::vector<int32_t> prompt;
    int count = 32;
    bool bench = false;
    int prefill = 512;
    int context = 512;
    int draft = 1;
    bool timeline = false;
};

std::vector<int32_t> prompt_for(const Options &options, const Config &config) {
    std::vector<int32_t> prompt = options.prompt;
    for (const int32_t token : prompt) {
        if (token < 0 || token >= config.vocabulary) {
            throw BadInput("--tokens holds {}, but the model's token ids are 0 to {}", token,
                           config.vocabulary - 1);
        }
    }
    if (prompt.empty()) {
        tools::Random random = tools::seeded(options.seed, "prompt");
        prompt.resize(options.bench ? std::max(options.prefill, options.context) : 8);
        std::ranges::generate(prompt, [&] { return random() % config.vocabulary; });
    }
    return prompt;
}

/// A terminal gets one line that counts up. A log gets only its end.
void show_progress(const DeviceInfo &info, int done, int layers) {
    const bool terminal = isatty(STDERR_FILENO) != 0;
    if (terminal || done == layers) {
        std::print(stderr, "{}{} on {}: loaded {} of {} layers{}", terminal ? "\r" : "",
                   tools::label_of(info), info.name, done, layers, done == layers ? "\n" : "");
    }
}

/// The largest relative L2 distance between two runs' logits, over the steps at which they had the same
/// input.
double logit_distance(const Outcome &a, const Outcome &b, int64_t steps) {
    const int64_t width = a.logits.shape[1];
    double worst = 0;
    for (int64_t step = 0; step < std::min({steps, a.logits.shape[0], b.logits.shape[0]}); step++) {
        double error = 0;
        double size = 0;
        for (int64_t i = step * width; i < (step + 1) * width; i++) {
            error += std::pow(a.logits[i] - b.logits[i], 2);
            size += std::pow(a.logits[i], 2);
        }
        worst = std::max(worst, error > 0 ? std::sqrt(error / size) : 0);
    }
    return worst;
}

Json summary(const DeviceInfo &info, const Outcome &outcome, const Outcome &first, const Options &options,
             std::size_t prompt, DType dtype) {
    // Rounding errors add up over the layers, so a whole model gets far more room than one op.
    const std::map<DType, double> tolerances{{DType::f32, 1e-3}, {DType::f16, 3e-2}, {DType::bf16, 2e-1}};
    const auto same = std::ranges::mismatch(outcome.tokens, first.tokens).in1 - outcome.tokens.begin();
    const double distance = logit_distance(first, outcome, options.bench ? 2 : same + 1);
    return {{"device", tools::label_of(info)},
            {"name", info.name},
            {"driver", info.driver},
            {"tokens", outcome.tokens},
            {"prefill_tokens", options.bench ? options.prefill : prompt},
            {"prefill_ms", outcome.prefill_seconds * 1e3},
            {"token_ms", outcome.token_seconds * 1e3},
            {"step_tokens", options.draft},
            {"equal_tokens", same},
            {"logit_distance", distance},
            {"agrees", distance <= tolerances.at(dtype)}};
}

void print_table(const Json &rows, bool with_tokens) {
    const std::string first = rows[0]["device"];
    std::println("\n{:8} {:>11} {:>10} {:>10} {:>10}  against {}", "device", "prefill ms", "tokens/s",
                 "token ms", "tokens/s", first);
    for (const Json &row : rows) {
        const double prefill = row["prefill_ms"];
        const double token = row["token_ms"];
        const std::string agreement = std::format(
            "{}: logits within {:.1e}, {} of {} tokens equal", row["agrees"] ? "agrees" : "MISMATCH",
            row["logit_distance"].get<double>(), row["equal_tokens"].get<int>(), row["tokens"].size());
        std::println("{:8} {:11.2f} {:10.1f} {:10.3f} {:10.1f}  {}", row["device"].get<std::string>(),
                     prefill, 1e3 * row["prefill_tokens"].get<double>() / prefill, token,
                     token > 0 ? 1e3 * row["step_tokens"].get<double>() / token : 0,
                     &row == &rows[0] ? "" : agreement);
    }
    if (with_tokens) {
        const std::string list = rows[0]["tokens"].dump();
        std::println("\ntoken ids from {}: {}", first, list.substr(1, list.size() - 2));
    }
}

/// Where the device's memory has gone, in bytes.
Json memory_use(const Device &device, const Model &model, const KvCache &cache) {
    uint64_t weights = 0;
    for (const Buffer &buffer : model.buffers) {
        weights += buffer.size();
    }
    const uint64_t cached =
        model.config.layers * (cache.keys().elements() + cache.values().elements()) * size_of(model.dtype);
    return {{"weights", weights}, {"cache", cached}, {"other", device.allocated_bytes() - weights - cached}};
}

void print_memory(const Json &row) {
    const auto megabytes = [&](const char *key) { return row["bytes"][key].get<double>() / 1e6; };
    std::println(
        "{:8} holds {:.1f} MB of weights, {:.1f} MB of cache and {:.1f} MB besides, which is {:.1f}% "
        "of the weights",
        row["device"].get<std::string>(), megabytes("weights"), megabytes("cache"), megabytes("other"),
        100 * megabytes("other") / megabytes("weights"));
}

void print_timeline(const Json &row) {
    std::println("\n{:10} {:>8} {:>10} {:>10} {:>10}", row["device"].get<std::string>(), "launches",
                 "us each", "ms", "ms so far");
    double total = 0;
    for (const Json &span : row["timeline"]) {
        const double time = span["ms"];
        const int launches = span["launches"];
        total += time;
        std::println("{:10} {:8} {:10.2f} {:10.3f} {:10.3f}", span["name"].get<std::string>(), launches,
                     1e3 * time / launches, time, total);
    }
}

int run(int argc, char **argv) {
    tools::CommandLine line(
        "Runs a language model on every device, from token ids. `tools/dev run` adds download and text.\n"
        "Exits with 1 if devices disagree, 2 on bad input and 3 if a device fails.");
    Options options(line);
    if (!line.read(argc, argv)) {
        return 0;
    }
    if (options.draft > options.context) {
        throw BadInput("--draft is {}, but --context, which counts those tokens, is {}", options.draft,
                       options.context);
    }
    const bool random = options.model.empty();
    const auto type =
        options.quantize.empty() ? std::nullopt : std::optional(options.weight_types.at(options.quantize));
    const Config config = random ? named_shapes().at(options.shapes) : read_config(options.model);
    const auto checkpoint = random ? random_checkpoint(options.seed, type.value_or(WeightType::q4_0))
                                   : open_checkpoint(options.model, type);
    const DType dtype = options.dtype.empty() ? checkpoint->dtype() : options.dtypes.at(options.dtype);
    const std::vector<int32_t> prompt = prompt_for(options, config);
    std::println(stderr, "{}, computed in {}",
                 random ? "random weights in the shapes of " + options.shapes : options.model,
                 name_of(dtype));

    std::optional<Outcome> first;
    Json rows;
    for (const Device &device :
         line.devices(options.bench ? tools::Unnamed::gpus_if_any : tools::Unnamed::all)) {
        const Model model = load_model(device, config, *checkpoint, dtype,
                                       [&](int done) { show_progress(device.info(), done, config.layers); });
        const tools::Stopwatch creating;
        const Ops ops = create_ops(device, model, options.draft);
        const double creating_seconds = creating.seconds();
        if (options.bench) {
            std::println(stderr,
                         "uploading and packing its matrices took {:.2f} s, and creating its ops {:.2f} s",
                         model.packing_seconds, creating_seconds);
        }
        line.report_tuning(device);
        Decoder decoder(device, model, ops);
        const Outcome outcome =
            options.bench ? benchmark(decoder, prompt, options.prefill, options.context, options.draft)
                          : generate(decoder, prompt, options.count, config.stop_tokens,
                                     options.logits.empty() ? compared_steps : options.count);
        if (!first) {
            first = outcome;
        }
        rows.push_back(summary(device.info(), outcome, *first, options, prompt.size(), dtype));
        rows.back()["programs"] = {{"compiled", device.program_counts().compiled},
                                   {"from_disk", device.program_counts().from_disk},
                                   {"from_pack", device.program_counts().from_pack}};
        rows.back()["packing_seconds"] = model.packing_seconds;
        rows.back()["creating_seconds"] = creating_seconds;
        rows.back()["tuned_ops"] = device.tuned_ops();
        rows.back()["bytes"] = memory_use(device, model, decoder.cache());
        if (options.timeline) {
            for (const auto &[name, launches, seconds] : timeline(decoder, config.layers)) {
                rows.back()["timeline"].push_back(
                    {{"name", name}, {"launches", launches}, {"ms", seconds * 1e3}});
            }
        }
        if (!options.packs.empty()) {
            tools::write_bytes(std::filesystem::path(options.packs) /
                                   (tools::label_of(device.info()) + ".pack"),
                               tools::must(device.export_pack()));
        }
        if (!options.logits.empty()) {
            tools::write_safetensors(std::filesystem::path(options.logits) /
                                         (tools::label_of(device.info()) + ".safetensors"),
                                     {{"logits", outcome.logits}});
        }
    }
    print_table(rows, !options.bench);
    if (options.bench) {
        std::println();
        std::ranges::for_each(rows, print_memory);
    }
    if (options.timeline) {
        std::ranges::for_each(rows, print_timeline);
    }
    if (!options.report.empty()) {
        tools::write_file(options.report, [&](std::ostream &file) { file << rows.dump(2) << '\n'; });
    }
    return std::ranges::all_of(rows, [](const Json &row) { return row["agrees"].get<bool>(); })
               ? 0
               : tools::exit_mismatch;
}

} // namespace
} // namespace trefoil::llm

int main(int argc, char **argv) {
    return trefoil::tools::run_tool("trefoil-llm", [&] { return trefoil::llm::run(argc, argv); });
}
