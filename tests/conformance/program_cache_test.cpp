#include <format>
#include <fstream>
#include <future>

#include "conformance/support.h"
#include "harness/idle_device.h"

namespace trefoil::tests {
namespace {

namespace fs = std::filesystem;

struct TemporaryFolder {
    TemporaryFolder() = default;
    TemporaryFolder(const TemporaryFolder &) = delete;
    TemporaryFolder &operator=(const TemporaryFolder &) = delete;
    ~TemporaryFolder() {
        std::error_code ignored;
        fs::remove_all(path, ignored);
    }

    fs::path path = fs::temp_directory_path() / std::format("trefoil-test-{}", std::random_device()());
};

/// Opens the device anew, as a restarted engine would, checks one op, and returns how many programs it
/// compiled.
int compiles_with(const fs::path &cache, const std::string &problem = "glu rows=2 width=8",
                  uint64_t bytes = UINT64_MAX) {
    const Device restarted =
        open_again({.limits = {.matrix = false}, .cache_dir = cache, .cache_bytes = bytes});
    const tools::Case made = random_case(problem);
    tools::Rig rig(restarted, {});
    made.bind(rig, "").encode();
    CHECK(compare(rig.read_outputs().at("out"), tools::Reference(made.outputs[0]), made.tolerance).passed);
    return restarted.program_counts().compiled;
}

TEST_CASE("programs are stored, and a damaged file is compiled again", "[runtime]") {
    const TemporaryFolder cache;
    REQUIRE(compiles_with(cache.path) == 1);
    CHECK(compiles_with(cache.path) == 0);
    CHECK(fs::status(cache.path).permissions() == fs::perms::owner_all);
    const fs::path file = *fs::directory_iterator(cache.path);

    SECTION("empty") { fs::resize_file(file, 0); }
    SECTION("cut") { fs::resize_file(file, fs::file_size(file) / 2); }
    SECTION("one byte changed") {
        std::fstream bytes(file, std::ios::in | std::ios::out | std::ios::binary);
        const auto middle = static_cast<std::streamoff>(fs::file_size(file) / 2);
        const int byte = bytes.seekg(middle).get();
        bytes.seekp(middle).put(static_cast<char>(~byte));
    }
    SECTION("another program's") {
        const TemporaryFolder other;
        compiles_with(other.path, "glu rows=2 width=8 act=relu");
        fs::copy_file(*fs::directory_iterator(other.path), file, fs::copy_options::overwrite_existing);
    }
    CHECK(compiles_with(cache.path) == 1);
    CHECK(compiles_with(cache.path) == 0);
}

TEST_CASE("a full cache loses the program used longest ago, and none of the user's files", "[runtime]") {
    const TemporaryFolder cache;
    const auto of_width = [](int width) { return std::format("glu rows=2 width={}", width); };
    compiles_with(cache.path, of_width(16));
    const uint64_t room_for_two = fs::file_size(*fs::directory_iterator(cache.path)) * 5 / 2;
    compiles_with(cache.path, of_width(24));
    const fs::path notes = cache.path / "trefoil_notes-2026-01.txt";
    std::ofstream(notes) << std::string(room_for_two, 'x');
    for (const auto &file : fs::directory_iterator(cache.path)) {
        fs::last_write_time(file, file.last_write_time() - std::chrono::hours(1));
    }

    CHECK(compiles_with(cache.path, of_width(16), room_for_two) == 0);
    CHECK(compiles_with(cache.path, of_width(32), room_for_two) == 1);
    CHECK(fs::exists(notes));
    CHECK(compiles_with(cache.path, of_width(16)) == 0);
    CHECK(compiles_with(cache.path, of_width(32)) == 0);
    CHECK(compiles_with(cache.path, of_width(24)) == 1);
}

TEST_CASE("another driver's programs are not used", "[runtime]") {
    const TemporaryFolder cache;
    const auto compiles_on = [&](const char *driver) {
        const Device idle = tools::IdleDevice{{.driver = driver}}.open({}, cache.path);
        must(Softmax::create(idle, {.width = 4}));
        return idle.program_counts().compiled;
    };
    CHECK(compiles_on("1.0") == 1);
    CHECK(compiles_on("1.1") == 1);
    CHECK(compiles_on("1.0") == 0);
}

TEST_CASE("several writers leave one whole program", "[runtime][threads]") {
    const TemporaryFolder cache;
    const tools::Case made = random_case("glu rows=2 width=8");
    std::vector<std::future<void>> writers(4);
    std::ranges::generate(writers, [&] {
        return std::async(std::launch::async, [&] {
            const Device own = open_again({.limits = {.matrix = false}, .cache_dir = cache.path});
            tools::Rig rig(own, {});
            made.bind(rig, "");
        });
    });
    std::ranges::for_each(writers, &std::future<void>::get);
    CHECK(std::distance(fs::directory_iterator(cache.path), {}) == 1);
    CHECK(compiles_with(cache.path) == 0);
}

TEST_CASE("a cache that cannot be written costs only time", "[runtime]") {
    const TemporaryFolder folder;
    std::ofstream(folder.path) << "a file, not a folder";
    CHECK(compiles_with(folder.path / "cache") == 1);
    CHECK(compiles_with(folder.path / "cache") == 1);
}

TEST_CASE("a pack spares the compiler, and is trusted only if it is whole and for this device", "[runtime]") {
    const auto counts_with = [](const std::vector<std::span<const std::byte>> &packs,
                                std::vector<std::byte> *exported = nullptr) {
        const Device restarted = open_again({.limits = {.matrix = false}, .cache_dir = "", .packs = packs});
        const tools::Case made = random_case("glu rows=2 width=8");
        check_variant(restarted, made, "");
        if (exported != nullptr) {
            *exported = must(restarted.export_pack());
        }
        return restarted.program_counts();
    };
    std::vector<std::byte> pack;
    const int programs = counts_with({}, &pack).compiled;
    std::vector<std::byte> again;
    const ProgramCounts packed = counts_with({pack}, &again);
    CHECK((programs > 0 && packed.compiled == 0 && packed.from_pack == programs));
    CHECK(again == pack);

    // The version is at byte 8, and the target at byte 24.
    for (const std::size_t at : {8, 24}) {
        const std::vector<std::byte> foreign = rewritten(pack, at);
        CHECK(counts_with({foreign}).from_pack == 0);
        CHECK(counts_with({foreign, pack}).compiled == 0);
    }

    const auto open_with = [&](std::span<const std::byte> bytes) {
        return Device::open(device().info().api, device().info().index, {.packs = {pack, bytes}});
    };
    check_refused(open_with({}), "packs[1] is cut short");
    check_refused(open_with(std::span(pack).subspan(1)), "packs[1] is no kernel pack");
    check_refused(open_with(std::span(pack).first(pack.size() / 2)), "packs[1] is damaged");
    again[again.size() / 2] ^= std::byte{1};
    check_refused(open_with(again), "packs[1] is damaged");
}

} // namespace
} // namespace trefoil::tests
