// Compiled programs: kept in memory for the life of a device, on disk between runs, and in the engine's
// packs.
#pragma once

#include <filesystem>
#include <map>
#include <mutex>

#include "runtime/backend.h"
#include "runtime/program_pack.h"

namespace trefoil::detail {

class ProgramCache {
  public:
    ProgramCache(BackendDevice &backend, const DeviceOptions &options);

    /// Threads that ask for the same program at once share one compilation.
    const Program &get(const std::string &source, const Signature &signature);

    [[nodiscard]] ProgramCounts counts() const { return {compiled_, from_disk_, from_pack_}; }
    /// A pack of the programs that get has returned.
    [[nodiscard]] std::vector<std::byte> pack();

  private:
    using Built = std::pair<std::unique_ptr<Program>, std::vector<std::byte>>;

    Built build(const std::string &key, const std::string &source, const Signature &signature);
    Built load_or_compile(const std::string &source, const Signature &signature);

    struct Entry {
        std::mutex mutex;
        std::unique_ptr<Program> program;
    };

    BackendDevice &backend_;
    std::filesystem::path folder_; ///< If it is empty, nothing is stored.
    uint64_t folder_bytes_;
    Binaries offered_; ///< By the packs for this target.
    std::size_t packs_;
    std::mutex mutex_; ///< For the two tables below.
    std::map<std::string, Entry> entries_;
    Binaries used_;
    std::atomic<int> compiled_ = 0;
    std::atomic<int> from_disk_ = 0;
    std::atomic<int> from_pack_ = 0;
};

} // namespace trefoil::detail
