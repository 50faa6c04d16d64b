// A stored program is the backend's binary followed by a hash of that binary, seeded by the file's name.
// The cache only saves time: a file that is damaged or cannot be written costs a compilation, no more.
#include "runtime/program_cache.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <random>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "runtime/framing.h"

namespace trefoil::detail {
namespace {

namespace fs = std::filesystem;

constexpr int file_version = 1;

XXH64_hash_t checksum(std::span<const std::byte> binary, const std::string &key) {
    return XXH3_64bits_withSeed(binary.data(), binary.size(), XXH3_64bits(key.data(), key.size()));
}

/// Empty unless the file is whole.
std::vector<std::byte> read_binary(const fs::path &folder, const std::string &key) {
    std::error_code error;
    const auto size = fs::file_size(folder / key, error);
    XXH64_hash_t stored = 0;
    if (error || size <= sizeof stored) {
        return {};
    }
    std::vector<std::byte> binary(size - sizeof stored);
    std::ifstream file(folder / key, std::ios::binary);
    file.read(reinterpret_cast<char *>(binary.data()), static_cast<std::streamsize>(binary.size()));
    file.read(reinterpret_cast<char *>(&stored), sizeof stored);
    return file && stored == checksum(binary, key) ? binary : std::vector<std::byte>();
}

void write_binary(const fs::path &folder, const std::string &key, std::span<const std::byte> binary) {
    std::error_code error;
    if (fs::create_directories(folder, error)) {
        fs::permissions(folder, fs::perms::owner_all, error);
    }
    // Renaming a finished file into place lets other processes read and write the folder meanwhile.
    const fs::path draft = folder / text(key, ".", std::random_device()());
    const XXH64_hash_t sum = checksum(binary, key);
    std::ofstream file(draft, std::ios::binary);
    file.write(reinterpret_cast<const char *>(binary.data()), static_cast<std::streamsize>(binary.size()));
    file.write(reinterpret_cast<const char *>(&sum), sizeof sum);
    file.close();
    if (file) {
        fs::rename(draft, folder / key, error);
    }
    fs::remove(draft, error);
}

void note_use(const fs::path &file) {
    std::error_code ignored;
    fs::last_write_time(file, fs::file_time_type::clock::now(), ignored);
}

/// The folder may hold the user's own files too, so only names of this form count:
/// trefoil_<kernel>-<hash>-<hash>, and a number after a draft.
bool is_program(const std::string &name) {
    const std::size_t hashes = name.find('-');
    return name.starts_with("trefoil_") && std::ranges::count(name, '-') == 2 && name.size() - hashes > 24 &&
           name.find_first_not_of("0123456789abcdef-.", hashes) == std::string::npos;
}

/// Deletes the programs that were used longest ago, until the rest fit.
void trim(const fs::path &folder, uint64_t most_bytes) {
    std::vector<std::tuple<fs::file_time_type, uint64_t, fs::path>> programs;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
        std::error_code gone;
        const uint64_t bytes = entry->file_size(gone);
        if (!gone && is_program(entry->path().filename().string())) {
            programs.emplace_back(entry->last_write_time(gone), bytes, entry->path());
        }
    }
    std::ranges::sort(programs, std::greater());
    uint64_t total = 0;
    for (const auto &[time, bytes, path] : programs) {
        total += bytes;
        if (total > most_bytes) {
            fs::remove(path, error);
        }
    }
}

/// Empty if the user has no cache folder.
fs::path default_cache_dir() {
    if (const char *chosen = std::getenv("TREFOIL_CACHE_DIR")) {
        return chosen;
    }
    for (const auto &[variable, below] :
         {std::pair{"XDG_CACHE_HOME", "trefoil"}, {"HOME", ".cache/trefoil"}}) {
        const char *folder = std::getenv(variable);
        if (folder != nullptr && *folder != '\0') {
            return fs::path(folder) / below;
        }
    }
    return {};
}

std::string key_for(const Signature &signature, const std::string &identity) {
    return text(signature.name, "-", digest(identity));
}

} // namespace

ProgramCache::ProgramCache(BackendDevice &backend, const DeviceOptions &options)
    : backend_(backend), folder_(options.cache_dir ? fs::path(*options.cache_dir) : default_cache_dir()),
      folder_bytes_(options.cache_bytes), packs_(options.packs.size()) {
    for (std::size_t i = 0; i < packs_; i++) {
        offered_.merge(read_pack(options.packs[i], backend.target(), text("packs[", i, "]")));
    }
}

const Program &ProgramCache::get(const std::string &source, const Signature &signature) {
    const std::string key = key_for(signature, source);
    std::unique_lock table_lock(mutex_);
    Entry &entry = entries_[key];
    table_lock.unlock();

    const std::lock_guard lock(entry.mutex);
    if (!entry.program) {
        auto [program, binary] = build(key, source, signature);
        table_lock.lock();
        used_[key] = std::move(binary);
        entry.program = std::move(program);
    }
    return *entry.program;
}

std::vector<std::byte> ProgramCache::pack() {
    const std::lock_guard lock(mutex_);
    return write_pack(backend_.target(), used_);
}

ProgramCache::Built ProgramCache::build(const std::string &key, const std::string &source,
                                        const Signature &signature) {
    if (const auto offer = offered_.find(key); offer != offered_.end()) {
        Built built{backend_.load(offer->second, signature), offer->second};
        from_pack_++;
        return built;
    }
    if (TREFOIL_COMPILERS == 0) {
        fail(ErrorCode::unsupported, "this build has no compiler, and kernel ", key, " is not among the ",
             offered_.size(), " programs for ", backend_.target(), " in its ", packs_, " packs");
    }
    return load_or_compile(source, signature);
}

ProgramCache::Built ProgramCache::load_or_compile(const std::string &source, const Signature &signature) {
    const std::string key =
        key_for(signature, text(file_version, "\n", backend_.compiler_identity(), "\n", source));
    if (auto stored = folder_.empty() ? std::vector<std::byte>() : read_binary(folder_, key);
        !stored.empty()) {
        try {
            auto program = backend_.load(stored, signature);
            from_disk_++;
            note_use(folder_ / key);
            return {std::move(program), std::move(stored)};
        } catch (const Failure &) { // NOLINT(bugprone-empty-catch)
            // A driver may refuse a binary of its own making. If the fault lies elsewhere, it recurs below.
        }
    }
    std::vector<std::byte> binary = backend_.compile(source);
    auto program = backend_.load(binary, signature);
    compiled_++;
    if (!folder_.empty()) {
        write_binary(folder_, key, binary);
        trim(folder_, folder_bytes_);
    }
    return {std::move(program), std::move(binary)};
}

} // namespace trefoil::detail
