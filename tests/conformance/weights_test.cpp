// Each format of the suite through Pack, Unpack, Gather and every kernel of Linear.
#include <format>
#include <regex>

#include "conformance/support.h"
#include "harness/cases/weights.h"

namespace trefoil::tests {
namespace {

std::string gather_all(const std::string &format) {
    return "gather rows=80 out=f32 " + std::regex_replace(format, std::regex(" k="), " width=");
}

TEST_CASE("every weight format keeps its values, in every kernel", "[formats]") {
    for (const std::string &format : suite("formats")) {
        check_variant(device(), random_case(gather_all(format)), "");
        check_each_kernel(device(), "linear m=3 " + format);
    }
}

TEST_CASE("every GGUF type can be read where it lies", "[formats]") {
    for (const std::string type :
         {"q4_0", "q4_1", "q5_0", "q8_0", "q4_k", "q5_k", "q6_k", "iq4_nl", "mxfp4"}) {
        const std::string format =
            std::format("n=21 k={} w={} raw=1 offset=1", type.ends_with('k') ? 512 : 96, type);
        check_variant(device(), random_case(gather_all(format)), "");
        check_variant(device(), random_case("linear m=1 " + format), "");
    }
}

/// The container's tensors after Unpack, which finds every byte of them set to `fill`.
Tensors unpacked(const tools::Weights &weights, const PackedWeights &packed, tools::Rig &rig,
                 std::byte fill) {
    std::array<Tensor, 4> views;
    for (std::size_t i = 0; i < views.size(); i++) {
        if (const tools::Input tensor = weights.tensors().at(i)) {
            Array initial = *tensor;
            std::ranges::fill(initial.bytes, fill);
            views.at(i) =
                rig.output(std::to_string(i), initial.dtype, initial.shape, std::make_shared<Array>(initial));
        }
    }
    const PackDesc &stored = weights.desc;
    must(must(Unpack::create(rig.device, {stored.format, stored.container, stored.scale_rows}))
             .encode(rig.stream, {views[0], views[1], views[2], views[3], packed}));
    return rig.read_outputs();
}

TEST_CASE("Unpack gives a checkpoint's bytes back, and writes nothing else", "[formats]") {
    std::vector<std::string> formats = suite("formats");
    formats.insert(formats.end(), {"n=21 k=96 w=q4_0", "n=5 k=77 w=f32", "n=17 k=65 w=bf16"});
    for (const std::string &format : formats) {
        CAPTURE(format);
        tools::Inputs inputs;
        tools::Builder b(tools::Keys("unpack", format), inputs);
        const tools::Weights weights(b, read_format(b, b.keys.size("n"), b.keys.size("k")));
        tools::Rig rig(device(), {.offset = 1, .pad = 3});
        const PackedWeights packed = rig.packed(weights.desc.format).expert(0);
        weights.pack(rig, packed);
        must(rig.stream.finish());

        // Only a stream of bits has padding, which is what differs between these two.
        tools::Rig other(device(), {});
        const Tensors over_zeros = unpacked(weights, packed, rig, std::byte{0});
        const Tensors over_ones = unpacked(weights, packed, other, std::byte{0xff});
        const bool has_padding =
            weights.desc.container != Container::plain && weights.desc.container != Container::gpt_oss;
        std::array<tools::Input, 4> again;
        for (const auto &[name, got] : over_zeros) {
            const Array &original = *weights.tensors().at(std::stoi(name));
            int wrong_bytes = 0;
            for (std::size_t i = 0; i < got.bytes.size(); i++) {
                const std::byte padding =
                    has_padding ? got.bytes[i] ^ over_ones.at(name).bytes[i] : std::byte{0};
                wrong_bytes += got.bytes[i] != (original.bytes[i] & ~padding) ? 1 : 0;
            }
            CHECK(wrong_bytes == 0);
            again.at(std::stoi(name)) = std::make_shared<Array>(got);
        }

        // So nothing but padding may be missing.
        const PackedWeights repacked = rig.packed(weights.desc.format).expert(0);
        must(must(Pack::create(device(), weights.desc))
                 .encode(rig.stream, {rig.input(again[0]), rig.input(again[1]), rig.input(again[2]),
                                      rig.input(again[3]), repacked}));
        std::vector<std::byte> first(packed.bytes.elements());
        std::vector<std::byte> second(first.size());
        must(rig.stream.download(first, packed.bytes));
        must(rig.stream.download(second, repacked.bytes));
        const bool packs_the_same = first == second;
        CHECK(packs_the_same);
    }
}

} // namespace
} // namespace trefoil::tests
