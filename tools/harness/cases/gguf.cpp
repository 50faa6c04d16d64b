#include "harness/cases/gguf.h"

#include <cmath>

namespace trefoil::tools {
namespace {

using Block = const std::byte *;

int byte_at(Block block, int at) { return static_cast<int>(block[at]); }
int signed_at(Block block, int at) { return byte_at(block, at) - (byte_at(block, at) >= 128 ? 256 : 0); }
double f16_at(Block block, int at) { return read_element(block + at, DType::f16, 0); }
int split_nibble(Block codes, int i) { return i < 16 ? byte_at(codes, i) & 15 : byte_at(codes, i - 16) >> 4; }

double q4_0(Block b, int i) { return f16_at(b, 0) * (split_nibble(b + 2, i) - 8); }
double q4_1(Block b, int i) { return f16_at(b, 0) * split_nibble(b + 4, i) + f16_at(b, 2); }
double q5_0(Block b, int i) {
    return f16_at(b, 0) * (split_nibble(b + 6, i) + 16 * (byte_at(b, 2 + i / 8) >> i % 8 & 1) - 16);
}
double q8_0(Block b, int i) { return f16_at(b, 0) * signed_at(b, 2 + i); }
double mxfp4(Block b, int i) { return mxfp4_value(byte_at(b, 0), split_nibble(b + 1, i)); }

double iq4_nl(Block b, int i) {
    constexpr std::array table{-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
    return f16_at(b, 0) * table.at(split_nibble(b + 2, i));
}

double k_quant(Block b, int i, int nibbles, int high_bit) {
    const int j = i / 32;
    const auto s = [&](int at) { return byte_at(b, 4 + at); };
    const int scale = j < 4 ? s(j) & 63 : (s(j + 4) & 15) + 16 * (s(j - 4) >> 6);
    const int minimum = j < 4 ? s(j + 4) & 63 : (s(j + 4) >> 4) + 16 * (s(j) >> 6);
    const int code = (byte_at(b, nibbles + 32 * (j / 2) + i % 32) >> 4 * (j % 2) & 15) + 16 * high_bit;
    return f16_at(b, 0) * scale * code - f16_at(b, 2) * minimum;
}

double q4_k(Block b, int i) { return k_quant(b, i, 16, 0); }
double q5_k(Block b, int i) { return k_quant(b, i, 48, byte_at(b, 16 + i % 32) >> i / 32 & 1); }

double q6_k(Block b, int i) {
    const int half = i / 128;
    const int quarter = i % 128 / 32;
    const int low = byte_at(b, 64 * half + 32 * (quarter % 2) + i % 32) >> 4 * (quarter / 2) & 15;
    const int high = byte_at(b, 128 + 32 * half + i % 32) >> 2 * quarter & 3;
    return f16_at(b, 208) * signed_at(b, 192 + i / 16) * (low + 16 * high - 32);
}

} // namespace

double mxfp4_value(int exponent, int code) {
    constexpr std::array doubled{0, 1, 2, 3, 4, 6, 8, 12};
    return std::ldexp(code < 8 ? doubled.at(code) : -doubled.at(code - 8), exponent - 128);
}

const GgufType *GgufType::of(WeightType type) {
    static const std::map<WeightType, GgufType> types{
        {WeightType::q4_0, {32, 18, q4_0, {{0, 5}}}},
        {WeightType::q4_1, {32, 20, q4_1, {{0, 10}, {2, 2}}}},
        {WeightType::q5_0, {32, 22, q5_0, {{0, 9}}}},
        {WeightType::q8_0, {32, 34, q8_0, {{0, 74}}}},
        {WeightType::q4_k, {256, 144, q4_k, {{0, 400}, {2, 60}}}},
        {WeightType::q5_k, {256, 176, q5_k, {{0, 800}, {2, 60}}}},
        {WeightType::q6_k, {256, 210, q6_k, {{208, 1400}}}},
        {WeightType::iq4_nl, {32, 18, iq4_nl, {{0, 70}}}},
        {WeightType::mxfp4, {32, 17, mxfp4, {}}},
    };
    const auto found = types.find(type);
    return found != types.end() ? &found->second : nullptr;
}

Generator GgufType::random_bytes(double deviation) const {
    // Each byte keeps the bits of `free` random, and has `fixed` added.
    std::vector<uint64_t> free(bytes, 0xff);
    std::vector<uint64_t> fixed(bytes, 0);
    for (const auto &[at, size] : factors) {
        Array factor(DType::f16, {1});
        factor.set(0, deviation / size);
        free[at + 1] = 0x83;
        fixed[at + 1] = static_cast<uint64_t>(factor.bytes[1]) & 0x7c;
    }
    if (factors.empty()) {
        free[0] = 3;
        fixed[0] = 124 + std::ilogb(deviation);
    }
    return [=](Random &random, int64_t index) {
        return static_cast<double>((random() & free[index % free.size()]) + fixed[index % free.size()]);
    };
}

double e4m3_value(int code) {
    const int exponent = code >> 3 & 15;
    const double magnitude = std::ldexp((code & 7) + (exponent > 0 ? 8 : 0), std::max(exponent, 1) - 10);
    return code >= 128 ? -magnitude : magnitude;
}

Generator e4m3_codes() {
    return [](Random &random, int64_t) { return random() % 127 + random() % 2 * 128; };
}

} // namespace trefoil::tools
