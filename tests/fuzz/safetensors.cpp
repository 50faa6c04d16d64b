// Safetensors files. Each input is also tried as a header, with its length before it and bytes after it.
#include <format>

#include <unistd.h>

#include "support/errors.h"
#include "support/files.h"
#include "support/safetensors.h"

namespace trefoil::tools {
namespace {

void read_all(const std::string &contents) {
    const auto path = std::filesystem::temp_directory_path() / std::format("trefoil-fuzz-{}", getpid());
    write_bytes(path, std::as_bytes(std::span(contents)));
    try {
        const Safetensors file(path);
        for (const std::string &name : file.names()) {
            (void)file.read(name).as(DType::f32);
        }
    } catch (const BadInput &) { // NOLINT(bugprone-empty-catch): a refusal is a right answer.
    }
    std::filesystem::remove(path);
}

} // namespace
} // namespace trefoil::tools

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, std::size_t size) {
    const std::string input(data, data + size);
    const uint64_t length = size;
    trefoil::tools::read_all(input);
    trefoil::tools::read_all(std::string(reinterpret_cast<const char *>(&length), sizeof length) + input +
                             std::string(64, '\1'));
    return 0;
}
