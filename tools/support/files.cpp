#include "support/files.h"

#include <cstring>

#include "support/errors.h"

namespace trefoil::tools {

namespace fs = std::filesystem;

std::ifstream open_input(const fs::path &path) {
    std::error_code ignored;
    if (fs::is_directory(path, ignored)) {
        throw BadInput("{} is a folder, not a file", path.string());
    }
    std::ifstream file(path, std::ios::binary);
    if (!file) {
        throw BadInput("cannot read {}: {}", path.string(), std::strerror(errno));
    }
    return file;
}

std::vector<std::byte> read_bytes(const fs::path &path) {
    std::ifstream file = open_input(path);
    const std::string contents(std::istreambuf_iterator<char>(file), {});
    const auto bytes = std::as_bytes(std::span(contents));
    return {bytes.begin(), bytes.end()};
}

void write_file(const fs::path &path, const std::function<void(std::ostream &)> &write) {
    const fs::path draft = path.string() + ".partial";
    std::error_code error;
    fs::create_directories(fs::absolute(path).parent_path(), error);
    if (!error) {
        std::ofstream file(draft, std::ios::binary);
        write(file);
        file.close();
        if (file) {
            fs::rename(draft, path, error);
        } else {
            error.assign(errno, std::generic_category());
        }
    }
    if (error) {
        const std::string reason = error.message();
        fs::remove(draft, error);
        throw BadInput("cannot write {}: {}", path.string(), reason);
    }
}

void write_bytes(const fs::path &path, std::span<const std::byte> bytes) {
    write_file(path, [&](std::ostream &file) {
        file.write(reinterpret_cast<const char *>(bytes.data()), std::ssize(bytes));
    });
}

} // namespace trefoil::tools
