// Compiled programs, kept in memory for the life of a device and on disk between runs.
#pragma once

#include <filesystem>
#include <map>
#include <mutex>

#include "runtime/backend.h"

namespace trefoil::detail {

/// $TREFOIL_CACHE_DIR, or `trefoil` in the user's cache folder; empty if there is none.
std::filesystem::path default_cache_dir();

class ProgramCache {
  public:
    /// With an empty `folder`, nothing is stored.
    ProgramCache(BackendDevice &backend, std::filesystem::path folder, uint64_t folder_bytes);

    /// Threads that ask for the same program at once share one compilation.
    const Program &get(const std::string &source, const Signature &signature);

    [[nodiscard]] ProgramCounts counts() const { return {compiled_, from_disk_}; }

  private:
    std::unique_ptr<Program> build(const std::string &key, const std::string &source,
                                   const Signature &signature);

    struct Entry {
        std::mutex mutex;
        std::unique_ptr<Program> program;
    };

    BackendDevice &backend_;
    std::filesystem::path folder_;
    uint64_t folder_bytes_;
    std::string compiler_;
    std::mutex mutex_;
    std::map<std::string, Entry> entries_;
    std::atomic<int> compiled_ = 0;
    std::atomic<int> from_disk_ = 0;
};

} // namespace trefoil::detail
