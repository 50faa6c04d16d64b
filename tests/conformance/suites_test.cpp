#include "conformance/support.h"
#include "support/devices.h"

namespace trefoil::tests {
namespace {

void check_suite(const std::string &name, decltype(&check_every_variant) check = check_every_variant) {
    for (const std::string &problem : suite(name)) {
        check(device(), problem);
    }
}

TEST_CASE("the attention suite", "[attention]") { check_suite("attention"); }
TEST_CASE("the experts suite", "[experts]") { check_suite("experts"); }
TEST_CASE("the linear suite", "[linear]") { check_suite("linear"); }
TEST_CASE("the matmul suite", "[matmul]") { check_suite("matmul"); }
TEST_CASE("the rope suite", "[rope]") { check_suite("rope"); }
TEST_CASE("the suite of small ops", "[small_ops]") { check_suite("small_ops"); }

TEST_CASE("the suite of linear's other forms", "[linear_forms]") {
    check_suite("linear_forms", check_each_kernel);
}
TEST_CASE("the suite of caches", "[caches]") { check_suite("caches", check_each_kernel); }

/// One problem for each kernel that a capability changes.
void check_under(const std::string &limits, bool every_variant) {
    CAPTURE(limits);
    const Device limited = open_again({.limits = tools::parse_limits(limits)});
    for (const std::string &problem : suite("limits")) {
        if (every_variant) {
            check_every_variant(limited, problem);
        } else {
            check_variant(limited, random_case(problem), "");
        }
    }
}

TEST_CASE("the least device gives the same results", "[limits]") {
    check_under("max_threads=128 shared_bytes=16384 argument_bytes=128 subgroups=0 half2=0 dot4=0 "
                "workgroup_ordering=0 dependent_launch=0",
                true);
}

TEST_CASE("large tiles shrink to fit in shared memory", "[limits]") {
    for (const int bytes : {16384, 32768}) {
        CAPTURE(bytes);
        const Device limited = open_again({.limits = {.shared_bytes = bytes}});
        for (const char *problem :
             {"linear m=512 n=512 k=512 w=int4 group=32", "attention q=70 kv=90 heads=2 dim=256",
              "attention q=70 kv=90 heads=2 dim=512"}) {
            check_variant(limited, random_case(problem), "");
        }
    }
}

TEST_CASE("tiles give the same results through shared memory as in registers", "[limits]") {
    if (!device().capabilities().tile_registers) {
        SKIP("this device's tiles always pass through shared memory");
    }
    check_under("tile_registers=0", true);
}

TEST_CASE("each capability can be switched off alone", "[limits]") {
    const Capabilities &has = device().capabilities();
    const std::vector<std::pair<bool, const char *>> switches{
        {has.shared_bytes > 16384, "shared_bytes=16384"},
        {has.max_threads > 128, "max_threads=128"},
        {has.subgroup_size > 0, "subgroups=0"},
        {has.half2, "half2=0"},
        {has.wgmma, "wgmma=0"},
        {static_cast<bool>(has.matrix_f16), "matrix=0"},
        {has.dot4, "dot4=0"},
        {has.workgroup_ordering, "workgroup_ordering=0"},
        {has.dependent_launch, "dependent_launch=0"}};
    for (const auto &[present, limit] : switches) {
        if (present) {
            check_under(limit, false);
        }
    }
}

} // namespace
} // namespace trefoil::tests
