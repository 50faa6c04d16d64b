// The options that every tool has.
#pragma once

#include <print>

#include <CLI/CLI.hpp>

#include "support/devices.h"
#include "support/errors.h"
#include "support/files.h"

namespace trefoil::tools {

class CommandLine : public CLI::App {
  public:
    explicit CommandLine(const std::string &description) : CLI::App(description) {
        add_option("--device", labels_,
                   "vulkan, opencl or cuda; vulkan1 is the second. Default: every device, but only GPUs for "
                   "a benchmark if there are any")
            ->delimiter(',')
            ->allow_extra_args(false);
        add_option("--limits", limits_,
                   "Capabilities to switch off or lower, as in \"matrix=0 shared_bytes=16384\"");
        add_option("--pack", packs_, "A kernel pack to take programs from; it may be repeated")
            ->allow_extra_args(false);
        add_option("--tuning", tuning_, "A table from trefoil-bench --tune, to take variants from");
        add_flag("--batch-invariant", batch_invariant_, "Make a row's bits independent of the other rows");
    }

    /// False if the user only asked for help.
    bool read(int argc, char **argv) {
        try {
            parse(argc, argv);
            return true;
        } catch (const CLI::Success &help) {
            exit(help);
            return false;
        } catch (const CLI::ParseError &error) {
            throw BadInput("{}; see --help", error.what());
        }
    }

    [[nodiscard]] std::vector<Device> devices(Unnamed unnamed = Unnamed::all) const {
        DeviceOptions options{.limits = parse_limits(limits_), .batch_invariant = batch_invariant_};
        std::vector<std::vector<std::byte>> contents;
        contents.reserve(packs_.size());
        for (const std::string &path : packs_) {
            options.packs.emplace_back(contents.emplace_back(read_bytes(path)));
        }
        const std::vector<std::byte> tuning = tuning_ ? read_bytes(*tuning_) : std::vector<std::byte>();
        if (tuning_ && tuning.empty()) {
            throw BadInput("{} is empty, and so no tuning table", *tuning_);
        }
        options.tuning = tuning;
        return open_devices(labels_, options, unnamed);
    }

    /// Once its ops are created. Entries for another device or version would otherwise be passed over unseen.
    void report_tuning(const Device &device) const {
        if (tuning_ && device.tuned_ops() == 0) {
            std::println(
                stderr,
                "{} changes nothing on {}: it names no variant for these ops, this driver and this version",
                *tuning_, label_of(device.info()));
        }
    }

  private:
    std::vector<std::string> labels_;
    std::string limits_;
    std::vector<std::string> packs_;
    std::optional<std::string> tuning_;
    bool batch_invariant_ = false;
};

} // namespace trefoil::tools
