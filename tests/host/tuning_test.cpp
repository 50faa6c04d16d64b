// Which calls an entry of a tuning table steers, and what an op then compiles and launches.
#include <catch2/catch_test_macros.hpp>

#include "harness/idle_device.h"
#include "host/devices.h"
#include "suites.h"
#include "trefoil/trefoil.h"

namespace trefoil::tests {
namespace {

using tools::IdleDevice;
using tools::must;
using Table = std::vector<std::byte>;

constexpr LinearDesc layer{.weights = {.type = WeightType::q4_0, .n = 4096, .k = 4096}};

IdleDevice card() { return {{.name = "card", .driver = "1.0"}, hopper}; }

/// A linear as an engine has it, with operands for any number of rows.
struct Layer {
    Layer(const IdleDevice &idle, const Table &table, const LinearDesc &desc = layer,
          const std::string &forced = "")
        : format(desc.weights), device(idle.open(table)), op(must(Linear::create(device, desc, forced))) {}

    [[nodiscard]] Linear::Args args(int64_t rows, bool aligned = true) const {
        return {.x = {x, DType::f16, {rows, format.k}, aligned ? 0U : 2U},
                .weights = {weights, format},
                .out = {out, DType::f16, {rows, format.n}}};
    }
    [[nodiscard]] std::string variant(int64_t rows, bool aligned = true) const {
        return must(op.variant(args(rows, aligned)));
    }
    void encode(int64_t rows, bool aligned = true) { must(op.encode(stream, args(rows, aligned))); }

    static constexpr std::size_t plenty = 1 << 26;
    WeightFormat format;
    Device device;
    Linear op;
    Buffer x = must(device.allocate(plenty)), weights = must(device.allocate(plenty)),
           out = must(device.allocate(plenty));
    Stream stream = must(Stream::create(device));
};

/// As the tuner makes an entry: from a descriptor for just that call.
void enter(Table &table, int64_t rows, const std::string &variant, bool aligned = true,
           const IdleDevice &idle = card()) {
    LinearDesc desc = layer;
    desc.rows = Range::exactly(rows);
    desc.aligned = aligned;
    const Layer measured(idle, {}, desc, variant);
    table = must(measured.op.add_to_tuning(measured.args(rows, aligned), table));
}

TEST_CASE("an entry steers the sizes from over half of its own, or from the entry before it") {
    Table table;
    enter(table, 64, "matvec_matrix_8");
    enter(table, 64, "portable_small");
    enter(table, 40, "matvec_portable_4");
    enter(table, 80, "");
    enter(table, 100, "wgmma_32x64_aligned");
    enter(table, 200, "portable_large", false);

    const Layer untuned(card(), {});
    Layer tuned(card(), table);
    CHECK((untuned.device.tuned_ops() == 0 && tuned.device.tuned_ops() == 1));
    for (int64_t rows = 1; rows <= 300; rows++) {
        CAPTURE(rows);
        CHECK(tuned.variant(rows) == (rows > 20 && rows <= 40    ? "matvec_portable_4"
                                      : rows > 40 && rows <= 64  ? "portable_small"
                                      : rows > 80 && rows <= 100 ? "wgmma_32x64_aligned"
                                                                 : untuned.variant(rows)));
        CHECK(tuned.variant(rows, false) ==
              (rows > 100 && rows <= 200 ? "portable_large" : untuned.variant(rows, false)));
        tuned.encode(rows);
        tuned.encode(rows, false);
    }
    CHECK(Layer(card(), table, layer, "matvec_matrix_1").variant(64) == "matvec_matrix_1");
}

TEST_CASE("a tuned op compiles, and reserves scratch for, just what its range needs") {
    LinearDesc desc = layer;
    desc.rows = {3, 4};
    desc.aligned = true;
    const auto needs = [&](const Table &table, const std::string &forced) {
        Layer made(card(), table, desc, forced);
        must(made.op.prepare(made.stream));
        return std::pair(made.device.program_counts().compiled, made.device.allocated_bytes());
    };
    Table table;
    enter(table, 4, "wgmma_128x128_aligned");
    enter(table, 64, "portable_small");
    CHECK(needs(table, "") == needs({}, "wgmma_128x128_aligned"));
    CHECK(needs(table, "").second > needs({}, "").second);

    // The entry takes 3 and 4 rows from this variant, and leaves it 2.
    desc.rows = {1, 4};
    Layer wider(card(), table, desc);
    CHECK(wider.variant(2) == "matvec_matrix_4");
    CHECK(wider.device.program_counts().compiled == needs(table, "matvec_matrix_1").first + 2);
}

TEST_CASE("both launches of a call that is cut in two take their tuned variants") {
    std::vector<std::string> launched;
    IdleDevice watched = card();
    watched.on_launch = [&](tools::IdleLaunch launch) { launched.emplace_back(launch.source); };
    Table table;
    enter(table, 1024, "wgmma_96x64_aligned");
    enter(table, 1, "matvec_portable_4");
    LinearDesc desc = layer;
    desc.rows = Range::exactly(1025);
    Layer tuned(watched, table, desc);
    launched.clear();
    tuned.encode(1025);

    const auto source_of = [&](const char *variant) {
        return must(Linear::sources(card().info.api, hopper, desc, variant)).at(0);
    };
    const bool as_tuned =
        launched == std::vector{source_of("wgmma_96x64_aligned"), source_of("matvec_portable_4")};
    CHECK(as_tuned);
}

TEST_CASE("entries are for one device, driver, set of capabilities and descriptor") {
    Table table;
    enter(table, 1, "portable_large");
    const auto steers = [&](const IdleDevice &idle, const LinearDesc &desc = layer) {
        return Layer(idle, table, desc).device.tuned_ops() == 1;
    };
    const IdleDevice updated{{.name = "card", .driver = "1.1"}, hopper};
    CHECK(steers(card()));
    CHECK_FALSE(steers(updated));
    CHECK_FALSE(steers({{.name = "other card", .driver = "1.0"}, hopper}));
    CHECK_FALSE(steers({{.api = Api::cuda, .name = "card", .driver = "1.0"}, hopper}));
    CHECK_FALSE(steers({card().info, limited(hopper, {.half2 = false})}));
    CHECK_FALSE(steers(card(), {.weights = {.type = WeightType::q4_0, .n = 4095, .k = 4096}}));
    CHECK_FALSE(steers(card(), {.weights = layer.weights, .act = Activation::relu}));

    enter(table, 1, "portable_small", true, updated);
    CHECK(Layer(card(), table).variant(1) == "portable_large");
    CHECK(Layer(updated, table).variant(1) == "portable_small");
}

TEST_CASE("each op with a choice takes an entry") {
    for (const char *text :
         {"linear m=3 n=32 k=64 w=q4_0 gated=1 gamma=1", "projections m=3 k=64 0.n=16 1.n=32",
          "experts m=3 n=16 k=64 experts=4 top_k=2", "matmul m=8 n=8 k=8",
          "attention q=2 kv=9 heads=2 dim=64", "rope tokens=2 heads=2 dim=64"}) {
        const tools::Case problem = random_case(text);
        const Device untuned = card().open();
        tools::Rig rig(untuned, {});
        for (const std::string &variant : problem.variants(hopper)) {
            CAPTURE(text, variant);
            const Device device = card().open(must(problem.bind(rig, variant).add_to_tuning({})));
            tools::Rig tuned(device, {});
            const tools::Bound bound = problem.bind(tuned, "");
            bound.encode();
            CHECK(bound.variant == variant);
        }
    }
}

TEST_CASE("a table that is cut anywhere, or has any byte changed, is refused") {
    Table table;
    enter(table, 1, "portable_large");
    enter(table, 2, "portable_small");
    const Layer measured(card(), {});
    for (std::size_t at = 0; at < table.size(); at++) {
        CAPTURE(at);
        Table flipped = table;
        flipped[at] ^= std::byte{1};
        for (const Table &bad :
             {flipped,
              Table(table.begin(), table.begin() + static_cast<int>(std::max<std::size_t>(at, 1)))}) {
            CHECK_THROWS_AS(card().open(bad), tools::BadInput);
            CHECK_FALSE(measured.op.add_to_tuning(measured.args(1), bad).has_value());
        }
    }
}

} // namespace
} // namespace trefoil::tests
