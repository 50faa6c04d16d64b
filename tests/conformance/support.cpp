#include "conformance/support.h"

#include <cstring>
#include <future>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "runtime/access.h"
#include "runtime/stream_state.h"

namespace trefoil::tests {
namespace {

/// The first of the variants whose names differ only in the size of their blocks.
std::vector<std::string> one_of_each_kernel(const std::vector<std::string> &variants) {
    std::vector<std::string> chosen;
    for (const char *kernel : {"matvec_matrix", "matvec_portable", "direct", "direct_16", "matrix",
                               "matrix_prefill", "wgmma", "wgmma_128_", "wgmma_256x", "portable"}) {
        const auto first =
            std::ranges::find_if(variants, [&](const std::string &name) { return name.starts_with(kernel); });
        if (first != variants.end()) {
            chosen.push_back(*first);
        }
    }
    return chosen;
}

/// Fills the stream's scratch with NaN. An op that needs more than there is yet gets that fresh.
void poison_scratch(tools::Rig &rig) {
    detail::StreamState &stream = detail::Access::state(rig.stream);
    stream.reserve_scratch(std::size_t{1} << 18);
    const Buffer scratch = detail::Access::buffer(stream.scratch());
    must(rig.stream.fill({scratch, DType::f32, {static_cast<int64_t>(scratch.size() / 4)}}, UINT32_MAX));
}

} // namespace

Tensors check_variant(const Device &on, const tools::Case &problem, const std::string &variant) {
    CAPTURE(problem.problem, variant);
    tools::Rig rig(on, problem.placement);
    const tools::Bound bound = problem.bind(rig, variant);
    poison_scratch(rig);
    bound.encode();
    Tensors direct = rig.read_outputs();

    must(rig.stream.begin_recording());
    bound.encode();
    const Recording recording = must(rig.stream.end_recording());
    rig.reset_outputs();
    poison_scratch(rig);
    must(rig.stream.replay(recording));
    const Tensors replayed = rig.read_outputs();

    for (const tools::Output &output : problem.outputs) {
        const tools::Comparison c =
            compare(direct.at(output.name), tools::Reference(output), problem.tolerance);
        CAPTURE(output.name, c.relative_l2, c.worst_index, c.worst_got, c.worst_expected, c.nans);
        CHECK(c.passed);
        const bool replay_gives_the_same_bits =
            direct.at(output.name).bytes == replayed.at(output.name).bytes;
        CHECK(replay_gives_the_same_bits);
    }
    return direct;
}

void compile_together(const Device &on, std::span<const Run> runs) {
    std::vector<std::future<void>> compilations;
    compilations.reserve(runs.size());
    for (const Run &run : runs) {
        compilations.push_back(std::async(std::launch::async, [&] {
            tools::Rig rig(on, run.problem.placement);
            run.problem.bind(rig, run.variant);
        }));
    }
    for (std::size_t i = 0; i < runs.size(); i++) {
        CAPTURE(runs[i].problem.problem, runs[i].variant);
        compilations[i].get();
    }
}

std::vector<std::string> compiled_variants(const Device &on, const tools::Case &problem, bool all) {
    std::vector<std::string> variants = problem.variants(on.capabilities());
    if (!on.info().is_gpu) { // CPU drivers compile slowly, and other problems are unaligned.
        std::erase_if(variants, [given = variants](const std::string &name) {
            return std::ranges::contains(given, name + "_aligned");
        });
    }
    if (!all) {
        variants = one_of_each_kernel(variants);
    }
    std::vector<Run> runs(variants.size());
    std::ranges::transform(variants, runs.begin(),
                           [&](const std::string &variant) { return Run{problem, variant}; });
    compile_together(on, runs);
    return variants;
}

namespace {

void check_variants(const Device &on, const std::string &problem, bool all) {
    const tools::Case made = random_case(problem);
    for (const std::string &variant : compiled_variants(on, made, all)) {
        check_variant(on, made, variant);
    }
}

} // namespace

void check_every_variant(const Device &on, const std::string &problem) { check_variants(on, problem, true); }
void check_each_kernel(const Device &on, const std::string &problem) { check_variants(on, problem, false); }

std::vector<std::byte> rewritten(std::vector<std::byte> file, std::size_t at) {
    file[at] ^= std::byte{2};
    const uint64_t hash = XXH3_64bits(file.data(), file.size() - sizeof hash);
    std::memcpy(&file[file.size() - sizeof hash], &hash, sizeof hash);
    return file;
}

Array array_of(DType dtype, const Shape &shape, const std::function<double(int64_t)> &value) {
    Array array(dtype, shape);
    for (int64_t i = 0; i < array.size(); i++) {
        array.set(i, value(i));
    }
    return array;
}

Tensor Bench::empty(DType dtype, const Shape &shape) {
    return {buffers.emplace_back(must(owner.allocate(tools::count_of(shape) * size_of(dtype)))), dtype,
            Dims(shape)};
}

Tensor Bench::put(const Array &array) {
    const Tensor tensor = empty(array.dtype, array.shape);
    must(stream.upload(tensor, array.bytes));
    return tensor;
}

std::vector<double> Bench::get(const Tensor &tensor) {
    Array array(tensor.dtype, {tensor.elements()});
    must(stream.download(array.bytes, tensor));
    std::vector<double> values(array.size());
    for (int64_t i = 0; i < array.size(); i++) {
        values[i] = array[i];
    }
    return values;
}

} // namespace trefoil::tests
