// What each engine in this folder asks of Trefoil, on eight floats of its own.
#pragma once

#include <array>
#include <cstdlib>
#include <print>
#include <source_location>

#include "engine/must.h"
#include "trefoil/trefoil.h"

using Values = std::array<float, 8>;

/// The engine writes these. Work doubles the first four, and puts their squares in the rest.
inline constexpr Values before{1, 2, 3, 4, 0, 0, 0, 0};
inline constexpr Values after{2, 4, 6, 8, 4, 16, 36, 64};

inline void expect(bool holds, std::source_location place = std::source_location::current()) {
    if (!holds) {
        std::println("{}:{} failed", place.file_name(), place.line());
        std::exit(1);
    }
}

template <class T> bool refused(const trefoil::Result<T> &result, std::string_view reason) {
    return !result && result.error().message.contains(reason);
}

class Work {
  public:
    Work(const trefoil::Device &device, trefoil::Stream &stream)
        : add_(must(trefoil::Elementwise::create(device, {.op = trefoil::Arithmetic::add, .dtype = f32}))),
          multiply_(
              must(trefoil::Elementwise::create(device, {.op = trefoil::Arithmetic::mul, .dtype = f32}))) {
        must(add_.prepare(stream));
        must(multiply_.prepare(stream));
    }

    /// Both buffers are the same bytes, borrowed twice, and Trefoil has to see that.
    void encode(trefoil::Stream &stream, const trefoil::Buffer &first, const trefoil::Buffer &second) const {
        const trefoil::Tensor x(first, f32, {4});
        const trefoil::Tensor all(second, f32, {8});
        expect(refused(add_.encode(stream, {x, x, all.slice(0, 2, 4)}), "out overlaps"));
        must(add_.encode(stream, {x, x, x}));
        must(multiply_.encode(stream, {all.slice(0, 0, 4), all.slice(0, 0, 4), all.slice(0, 4, 4)}));
    }

  private:
    static constexpr trefoil::DType f32 = trefoil::DType::f32;

    trefoil::Elementwise add_;
    trefoil::Elementwise multiply_;
};
