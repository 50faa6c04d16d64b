// The options that every tool has.
#pragma once

#include <CLI/CLI.hpp>

#include "support/devices.h"
#include "support/errors.h"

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
        return open_devices(labels_, limits_, unnamed);
    }

  private:
    std::vector<std::string> labels_;
    std::string limits_;
};

} // namespace trefoil::tools
