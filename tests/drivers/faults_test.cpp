// A driver call that fails gives an error value, and leaks nothing.
#include <catch2/generators/catch_generators.hpp>

#include "drivers/faults.h"

namespace trefoil::tests {
namespace {

TEST_CASE("opening a device and creating ops", "[faults]") {
    const ErrorCode fault = GENERATE(ErrorCode::out_of_memory, ErrorCode::device_lost);
    const DeviceInfo &info = device().info();
    const auto before = injector().objects();
    // Only OpenCL compiles in its driver.
    const DeviceOptions options{.cache_dir =
                                    info.api == Api::opencl ? std::optional<std::string>("") : std::nullopt};
    const int calls = fail_each_call(fault, [&] {
        CHECK(injector().objects() == before);
        // An OpenCL platform that fails is passed over, so the code may say that there is no such device.
        Result<Device> opened = Device::open(info.api, info.index, options);
        if (!opened) {
            throw GaveUp();
        }
        const Rope with_table =
            TRY(Rope::create(*opened, {.heads = 1, .dim = 8, .tokens = Range::exactly(1)}));
    });
    CHECK(calls > 20);
    CHECK(injector().objects() == before);
    CAPTURE(unhooked());
    CHECK(unhooked().empty());
}

TEST_CASE("a stream gives the right result or an error", "[faults]") {
    const ErrorCode fault = GENERATE(ErrorCode::out_of_memory, ErrorCode::device_lost);
    const auto before = injector().objects();
    {
        const Device own = open_again({});
        const Elementwise add = adder(fault, own);
        const uint64_t allocated = own.allocated_bytes();
        CHECK(fail_each_call(fault, [&] {
                  const Buffer memory = TRY(own.allocate(work_bytes));
                  work_on(fault, TRY(Stream::create(own)), memory, add);
              }) > 20);
        CHECK(own.allocated_bytes() == allocated);
    }
    CHECK(injector().objects() == before);
}

TEST_CASE("a product through tensor maps", "[faults]") {
    if (!device().capabilities().wgmma) {
        SKIP("this device has no tensor maps");
    }
    const ErrorCode fault = GENERATE(ErrorCode::out_of_memory, ErrorCode::device_lost);
    const Matmul matmul =
        must(Matmul::create(device(), {.out_dtype = f32, .aligned = true}, "wgmma_256x256_aligned"));
    const Buffer memory = must(device().allocate(1024));
    const Tensor ones(memory, DType::f16, {8, 8});
    const Tensor out(memory, f32, {8, 8}, 512);
    const auto before = injector().objects();
    fail_each_call(fault, [&] {
        Stream stream = TRY(Stream::create(device()));
        TRY(stream.fill(ones, 0x3c003c00));
        TRY(stream.fill(out, 0));
        TRY(matmul.encode(stream, {.a = ones, .b = ones, .out = out}));
        std::array<float, 64> sums{};
        TRY(stream.download(std::as_writable_bytes(std::span(sums)), out));
        CHECK(sums.back() == 8);
    });
    CHECK(injector().objects() == before);
}

TEST_CASE("a cache that grows and forks", "[faults]") {
    const ErrorCode fault = GENERATE(ErrorCode::out_of_memory, ErrorCode::device_lost);
    const KvCacheDesc desc{.kv_heads = 1, .dim = 8, .dtype = f32, .capacity = 1, .page = GENERATE(0, 1)};
    const auto before = injector().objects();
    {
        const Device own = open_again({});
        must(KvCache::create(own, desc)); // It compiles in parallel, which would make the calls' order vary.
        fail_each_call(fault, [&] {
            Stream stream = TRY(Stream::create(own));
            KvCache cache = TRY(KvCache::create(own, desc));
            const Buffer memory = TRY(own.allocate(32));
            const Tensor row(memory, f32, {1, 1, 1, 8});
            TRY(stream.fill(row, 7));
            TRY(cache.append(stream, row, row));
            TRY(cache.append(stream, row, row));
            const KvCache fork = TRY(cache.fork(stream));
            int32_t slot = 0;
            if (desc.page > 0) {
                TRY(stream.download(std::as_writable_bytes(std::span(&slot, 1)),
                                    fork.page_table().slice(1, 0, 1)));
            }
            std::array<uint32_t, 8> first{};
            TRY(stream.download(std::as_writable_bytes(std::span(first)), fork.rows().k.slice(0, slot, 1)));
            CHECK(fork.length() == 2);
            CHECK(first[7] == 7);
        });
    }
    CHECK(injector().objects() == before);
}

} // namespace
} // namespace trefoil::tests
