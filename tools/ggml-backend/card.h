// One Trefoil device as ggml sees it. Its buffers and all of its backends share one stream, which orders
// them.
#pragma once

#include <any>
#include <list>
#include <mutex>
#include <unordered_map>

#include <ggml-backend-impl.h>

#include "ggml-backend/failure.h"
#include "trefoil/trefoil.h"

namespace trefoil::ggml {

/// A graph that can be replayed.
struct Recorded {
    std::string signature;
    uint64_t uid = 0; ///< ggml's name for it when it last ran, or 0.
    Recording recording;
};

struct Session {
    explicit Session(const DeviceInfo &info)
        : device(must(Device::open(info.api, info.index))), stream(must(Stream::create(device))),
          nowhere(must(device.allocate(0))) {}

    Device device;
    Stream stream;
    Buffer nowhere;                                 ///< For the views of nodes that are only checked.
    std::shared_ptr<Buffer> temporary;              ///< For what lives no longer than one node.
    std::unordered_map<std::string, bool> verdicts; ///< Of supports_op, by a node's signature.
    std::unordered_map<std::string, std::any> ops;
    std::list<Recorded> graphs; ///< The latest first.
};

class Card {
  public:
    Card(DeviceInfo info, std::string name, std::string id)
        : info(std::move(info)), name(std::move(name)), id(std::move(id)) {}

    /// Calls `work` with the device, which is opened at first use, and with no other thread on it.
    template <class Work> auto with_session(Work work) {
        const std::lock_guard lock(mutex_);
        return work(session_ ? *session_ : session_.emplace(info));
    }

    [[nodiscard]] uint64_t allocated_bytes() {
        const std::lock_guard lock(mutex_);
        return session_ ? session_->device.allocated_bytes() : 0;
    }

    const DeviceInfo info;
    const std::string name;
    const std::string id; ///< The same for one GPU under each API, so that llama.cpp takes only the first.
    ggml_backend_device device{};
    ggml_backend_buffer_type buffer_type{};

  private:
    std::mutex mutex_;
    std::optional<Session> session_;
};

} // namespace trefoil::ggml
