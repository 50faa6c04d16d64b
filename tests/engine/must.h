#pragma once

#include <cstdio>
#include <cstdlib>

#include <trefoil/error.h>

template <class T> T must(trefoil::Result<T> result) {
    if (!result) {
        std::puts(result.error().message.c_str());
        std::exit(1);
    }
    if constexpr (!std::is_void_v<T>) {
        return std::move(*result);
    }
}
