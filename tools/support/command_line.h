// The options that every tool has.
#pragma once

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
        DeviceOptions options{.limits = parse_limits(limits_)};
        std::vector<std::string> contents;
        contents.reserve(packs_.size());
        for (const std::string &path : packs_) {
            std::ifstream file = open_input(path);
            options.packs.push_back(std::as_bytes(std::span(
                contents.emplace_back(std::istreambuf_iterator(file), std::istreambuf_iterator<char>()))));
        }
        return open_devices(labels_, options, unnamed);
    }

  private:
    std::vector<std::string> labels_;
    std::string limits_;
    std::vector<std::string> packs_;
};

} // namespace trefoil::tools
