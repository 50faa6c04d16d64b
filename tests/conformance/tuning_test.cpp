#include "conformance/support.h"

namespace trefoil::tests {
namespace {

using Table = std::vector<std::byte>;

TEST_CASE("a tuning table is followed only if it is whole, current and for this device", "[runtime]") {
    const Limits limits{.matrix = false};
    const auto open_with = [&](std::span<const std::byte> table, const Limits &under) {
        return Device::open(device().info().api, device().info().index, {.limits = under, .tuning = table});
    };
    // Unlike the library's choice, the tuned variant needs scratch, and a launch that normalises x into it.
    const tools::Case problem = random_case("linear m=1 n=16 k=32 dtype=f32 gamma=1");
    const std::string slower = "portable_small";
    const auto variant_with = [&](const Table &table, const Limits &under) {
        const Device restarted = must(open_with(table, under));
        tools::Rig rig(restarted, {});
        const tools::Bound bound = problem.bind(rig, "");
        bound.encode();
        CHECK(compare(rig.read_outputs().at("out"), tools::Reference(problem.outputs[0]), problem.tolerance)
                  .passed);
        return bound.variant;
    };
    const Device tuner = must(open_with({}, limits));
    tools::Rig rig(tuner, {});
    const tools::Bound forced = problem.bind(rig, slower);
    const Table table = must(forced.add_to_tuning({}));

    const std::string untuned = variant_with({}, limits);
    REQUIRE(untuned != slower);
    CHECK(variant_with(table, limits) == slower);
    CHECK(variant_with(table, {.shared_bytes = 16384, .matrix = false}) == untuned);
    // The version is at byte 8, the first key at byte 24, and the variant's name just before the hash.
    for (const std::size_t at : {std::size_t{8}, std::size_t{24}, table.size() - 9}) {
        CHECK(variant_with(rewritten(table, at), limits) == untuned);
    }
    check_refused(forced.add_to_tuning(rewritten(table, 8)), "another version of the format");

    Table flipped = table;
    flipped[table.size() / 2] ^= std::byte{1};
    check_refused(open_with(flipped, limits), "tuning is damaged");
    check_refused(open_with(std::span(table).first(table.size() - 1), limits),
                  "tuning is damaged or cut short");
    check_refused(open_with(must(tuner.export_pack()), limits), "tuning is no tuning table");
    // This makes the first field far longer than the table.
    check_refused(open_with(rewritten(table, 22), limits), "tuning is cut short");
}

} // namespace
} // namespace trefoil::tests
