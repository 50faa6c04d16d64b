// What ggml finds when it loads the module: a registry with one device for each of Trefoil's.
#include <algorithm>
#include <deque>

#include <ggml-impl.h>

#include "ggml-backend/fusions.h"
#include "ggml-backend/graph.h"
#include "ggml-backend/storage.h"

namespace trefoil::ggml {
namespace {

Card &card_of(ggml_backend_dev_t device) { return *static_cast<Card *>(device->context); }

/// Runs `work` on a card's session, and tells ggml's log of a failure.
template <class Work> ggml_status guarded(Card &card, Work work) {
    try {
        card.with_session(work);
        return GGML_STATUS_SUCCESS;
    } catch (const std::exception &error) {
        GGML_LOG_ERROR("%s: %s\n", card.name.c_str(), error.what());
        const auto *failure = dynamic_cast<const Failure *>(&error);
        return failure != nullptr && failure->code == ErrorCode::out_of_memory ? GGML_STATUS_ALLOC_FAILED
                                                                               : GGML_STATUS_FAILED;
    }
}

constexpr ggml_backend_i backend_interface{
    .get_name = [](ggml_backend_t backend) { return card_of(backend->device).name.c_str(); },
    .free = [](ggml_backend_t backend) { delete backend; },
    .synchronize =
        [](ggml_backend_t backend) {
            // After a failure the stream refuses all else, so no stale result can be read.
            guarded(card_of(backend->device), [](Session &session) { must(session.stream.finish()); });
        },
    .graph_compute =
        [](ggml_backend_t backend, ggml_cgraph *graph) {
            return guarded(card_of(backend->device), [&](Session &session) { compute(session, graph); });
        },
    .graph_optimize = [](ggml_backend_t,
                         ggml_cgraph *graph) { gather_products(std::span(graph->nodes, graph->n_nodes)); },
};

ggml_backend_t open_backend(ggml_backend_dev_t device, const char * /*parameters*/) {
    static ggml_guid guid{0x5e, 0x1f, 0x93, 0xc4, 0x27, 0x6b, 0x4d, 0x0a,
                          0xb8, 0x72, 0xe1, 0x39, 0x8c, 0x54, 0xfd, 0x06};
    if (guarded(card_of(device), [](Session &) {}) != GGML_STATUS_SUCCESS) {
        return nullptr;
    }
    return new ggml_backend{.guid = &guid, .iface = backend_interface, .device = device};
}

/// Other programs' memory counts as free.
void tell_memory(ggml_backend_dev_t device, std::size_t *free, std::size_t *total) {
    Card &card = card_of(device);
    *total = card.info.memory_bytes;
    *free = *total - std::min<std::size_t>(card.allocated_bytes(), *total);
}

/// llama.cpp takes an integrated GPU only where there is no other, which suits a driver on the CPU too.
enum ggml_backend_dev_type type_of(ggml_backend_dev_t device) {
    return card_of(device).info.is_gpu ? GGML_BACKEND_DEVICE_TYPE_GPU : GGML_BACKEND_DEVICE_TYPE_IGPU;
}

void tell_properties(ggml_backend_dev_t device, ggml_backend_dev_props *properties) {
    const Card &card = card_of(device);
    *properties = {.name = card.name.c_str(),
                   .description = card.info.name.c_str(),
                   .type = type_of(device),
                   .device_id = card.id.c_str()};
    tell_memory(device, &properties->memory_free, &properties->memory_total);
}

constexpr ggml_backend_device_i device_interface{
    .get_name = [](ggml_backend_dev_t device) { return card_of(device).name.c_str(); },
    .get_description = [](ggml_backend_dev_t device) { return card_of(device).info.name.c_str(); },
    .get_memory = tell_memory,
    .get_type = type_of,
    .get_props = tell_properties,
    .init_backend = open_backend,
    .get_buffer_type = [](ggml_backend_dev_t device) { return &card_of(device).buffer_type; },
    .supports_op =
        [](ggml_backend_dev_t device, const ggml_tensor *node) {
            bool supported = false;
            guarded(card_of(device), [&](Session &session) { supported = supports(session, node); });
            return supported;
        },
    .supports_buft = [](ggml_backend_dev_t device,
                        ggml_backend_buffer_type_t type) { return type == &card_of(device).buffer_type; },
};

/// The fastest API comes first. They are never destroyed, since drivers may be gone by then.
std::deque<Card> &list_cards(ggml_backend_reg_t registry) {
    auto &cards = *new std::deque<Card>;
    for (const Api api : {Api::cuda, Api::vulkan, Api::opencl}) {
        std::map<std::string, int> namesakes;
        for (const DeviceInfo &info : list_devices(api)) {
            Card &card =
                cards.emplace_back(info, "Trefoil-" + std::string(name_of(api)) + std::to_string(info.index),
                                   info.name + " " + std::to_string(namesakes[info.name]++));
            card.device = {device_interface, registry, &card};
            card.buffer_type = buffer_type_of(card);
        }
    }
    return cards;
}

std::deque<Card> &cards_of(ggml_backend_reg_t registry) {
    static std::deque<Card> &cards = list_cards(registry);
    return cards;
}

/// ggml numbers its ops anew in most versions, and its own check of a module does not notice.
bool matches_its_headers() {
    return ggml_op_name(GGML_OP_GLU) == std::string_view("GLU") &&
           ggml_op_name(GGML_OP_FLASH_ATTN_EXT) == std::string_view("FLASH_ATTN_EXT");
}

ggml_backend_reg_t registry() {
    static ggml_backend_reg only{
        .api_version = GGML_BACKEND_API_VERSION,
        .iface = {.get_name = [](ggml_backend_reg_t) { return "Trefoil"; },
                  .get_device_count = [](ggml_backend_reg_t own) { return cards_of(own).size(); },
                  .get_device = [](ggml_backend_reg_t own,
                                   std::size_t index) { return &cards_of(own)[index].device; }}};
    if (!matches_its_headers()) {
        GGML_LOG_ERROR("Trefoil: this module was built for another ggml than %s. Build it again, with that "
                       "one's source\n",
                       ggml_version());
        return nullptr;
    }
    return &only;
}

} // namespace
} // namespace trefoil::ggml

GGML_BACKEND_DL_IMPL(trefoil::ggml::registry)
