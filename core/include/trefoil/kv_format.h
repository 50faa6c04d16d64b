#pragma once

namespace trefoil {

/// How a cache stores one head of one token. For all but `floats` that is a row of u8.
enum class KvFormat {
    floats,
    int8, ///< Signed bytes, times the row's scale.
    fp8,  ///< E4M3, times the row's scale.
    q8_0, ///< GGUF blocks of 32 values in 34 bytes, from an even address.
    q4_0, ///< The same in 18 bytes.
};

} // namespace trefoil
