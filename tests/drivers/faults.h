// Runs a piece of work again and again, so that each of its driver calls fails in turn.
#pragma once

#include <bit>

#include "conformance/support.h"
#include "drivers/injector.h"

namespace trefoil::tests {

inline constexpr DType f32 = DType::f32;
inline constexpr int64_t large = 300001; ///< Floats, past what backends embed or copy aside.
inline constexpr std::size_t work_bytes = 4 * (large + 3);

struct GaveUp {};

/// An engine that tries a call once more before it gives up.
template <class Call> auto tried(ErrorCode fault, Call call) {
    auto result = call();
    if (!result) {
        CAPTURE(result.error().message);
        // VMA tries other kinds of memory, and then says that there is none.
        CHECK((result.error().code == fault || result.error().message.contains("vmaCreateBuffer")));
        result = call();
    }
    if (!result) {
        throw GaveUp();
    }
    if constexpr (!std::is_void_v<typename decltype(result)::value_type>) {
        return std::move(*result);
    }
}

#define TRY(...) tried(fault, [&] { return __VA_ARGS__; })

/// Returns how many calls were made to fail.
inline int fail_each_call(ErrorCode fault, const std::function<void()> &work) {
    for (int passing = 0;; passing++) {
        CAPTURE(fault, passing);
        injector().arm(passing, fault);
        bool gave_up = false;
        try {
            work();
        } catch (const GaveUp &) {
            gave_up = true;
        }
        if (!injector().disarm()) {
            CHECK_FALSE(gave_up);
            return passing;
        }
    }
}

inline Elementwise adder(ErrorCode fault, const Device &on) {
    return TRY(Elementwise::create(on, {.op = Arithmetic::add, .dtype = f32}));
}

/// Every kind of call on a stream, each of which adds to the result.
inline void work_on(ErrorCode fault, Stream stream, const Buffer &memory, const Elementwise &add) {
    const Tensor all(memory, f32, {large + 3});
    const Tensor total = all.slice(0, 0, 1);
    const Tensor step = all.slice(0, 1, 1);
    const std::vector<float> ones(large, 1);
    const auto bytes = std::as_bytes(std::span(ones));

    TRY(stream.upload(all.slice(0, 3, large), bytes));
    TRY(stream.upload(total, bytes.first(4)));
    TRY(stream.submit());
    TRY(stream.fill(step, std::bit_cast<uint32_t>(10.0F)));
    TRY(add.encode(stream, {total, step, total}));
    TRY(stream.finish());

    TRY(stream.begin_recording());
    TRY(stream.copy(step, all.slice(0, large, 1)));
    TRY(add.encode(stream, {total, step, total}));
    const Recording recording = TRY(stream.end_recording());
    TRY(stream.start_timer());
    TRY(stream.replay(recording));
    TRY(stream.replay(recording));
    TRY(stream.stop_timer());

    float sum = 0;
    TRY(stream.download(std::as_writable_bytes(std::span(&sum, 1)), total));
    CHECK(sum == 13);
    TRY(add.encode(stream, {total, step, total})); // The stream is destroyed with work left.
}

} // namespace trefoil::tests
