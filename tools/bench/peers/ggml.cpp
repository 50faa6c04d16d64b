// ggml gets x in f32, which is all that it takes, and the graph that llama.cpp builds for such a layer.
#include <ggml-alloc.h>
#include <ggml-cpp.h>

#include "bench/peers/peer.h"
#include "support/statistics.h"

namespace trefoil::tools {
namespace {

constexpr std::size_t spare_nodes =
    16; ///< In one link of a chain, beside two for each expert that is summed.

bool same_name(std::string_view a, std::string_view b) {
    return std::ranges::equal(
        a, b, [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); });
}

ggml_backend_dev_t find_device(const DeviceInfo &wanted) {
    [[maybe_unused]] static const bool loaded = [] {
        ggml_log_set(
            [](ggml_log_level level, const char *text, void *) {
                if (level == GGML_LOG_LEVEL_ERROR) {
                    std::fputs(text, stderr);
                }
            },
            nullptr);
        ggml_backend_load_all();
        return true;
    }();
    for (std::size_t i = 0; i < ggml_backend_dev_count(); i++) {
        ggml_backend_dev_t device = ggml_backend_dev_get(i);
        if (same_name(ggml_backend_reg_name(ggml_backend_dev_backend_reg(device)), name_of(wanted.api)) &&
            wanted.name == ggml_backend_dev_description(device)) {
            return device;
        }
    }
    return nullptr;
}

std::optional<ggml_type> find_type(WeightType wanted) {
    for (int index = 0; index < GGML_TYPE_COUNT; index++) {
        const char *name = ggml_type_name(static_cast<ggml_type>(index));
        if (name != nullptr && same_name(name, name_of(wanted))) {
            return static_cast<ggml_type>(index);
        }
    }
    return std::nullopt;
}

ggml_context_ptr make_context(std::size_t tensors) {
    return ggml_context_ptr(
        ggml_init({.mem_size = tensors * ggml_tensor_overhead() + ggml_graph_overhead_custom(tensors, false),
                   .no_alloc = true}));
}

struct Operands {
    Operands(ggml_context *context, const PlainProduct &product, ggml_type type) {
        const int64_t top_k = product.ids ? product.ids->shape[1] : 1;
        w = ggml_new_tensor_3d(context, type, product.k, product.n,
                               product.batch * std::ssize(product.weights));
        gate = product.gates.empty() ? nullptr : ggml_dup_tensor(context, w);
        x = product.ids
                ? ggml_new_tensor_3d(context, GGML_TYPE_F32, product.k, product.x->shape[1], product.m)
                : ggml_new_tensor_3d(context, GGML_TYPE_F32, product.k, product.m, product.batch);
        ids = product.ids ? ggml_new_tensor_2d(context, GGML_TYPE_I32, top_k, product.m) : nullptr;
        factors = product.factors ? ggml_new_tensor_3d(context, GGML_TYPE_F32, 1, top_k, product.m) : nullptr;
    }

    void upload(const PlainProduct &product, const Input &x_floats) const {
        const auto put = [](ggml_tensor *tensor, const std::vector<Input> &parts) {
            for (std::size_t i = 0; tensor != nullptr && i < parts.size(); i++) {
                ggml_backend_tensor_set(tensor, parts[i]->bytes.data(), i * parts[i]->bytes.size(),
                                        parts[i]->bytes.size());
            }
        };
        put(w, product.weights);
        put(gate, product.gates);
        put(x, {x_floats});
        put(ids, {product.ids});
        put(factors, {product.factors});
    }

    /// Adds the nodes for one product to a graph.
    void extend(ggml_context *context, ggml_cgraph *graph) const {
        const auto times = [&](ggml_tensor *matrix) {
            return ids != nullptr ? ggml_mul_mat_id(context, matrix, x, ids)
                                  : ggml_mul_mat(context, matrix, x);
        };
        ggml_tensor *out = times(w);
        out = gate != nullptr ? ggml_swiglu_split(context, times(gate), out) : out;
        if (factors != nullptr) {
            ggml_tensor *weighted = ggml_mul(context, out, factors);
            // Its backends fuse additions that follow each other, so all views come first.
            std::vector<ggml_tensor *> parts;
            for (int64_t j = 0; j < weighted->ne[1]; j++) {
                ggml_build_forward_expand(graph, parts.emplace_back(ggml_view_2d(
                                                     context, weighted, weighted->ne[0], weighted->ne[2],
                                                     weighted->nb[2], j * weighted->nb[1])));
            }
            out = parts[0];
            for (ggml_tensor *part : std::span(parts).subspan(1)) {
                out = ggml_add(context, out, part);
            }
        }
        ggml_build_forward_expand(graph, out);
    }

    ggml_tensor *w, *gate, *x, *ids, *factors;
};

struct Graph {
    /// Every link writes the same memory of `results`, and so waits for the one before. Without that buffer
    /// the nodes have no memory.
    Graph(const std::vector<Operands> &copies, std::size_t length, ggml_backend_buffer_t results) {
        const std::size_t most_nodes =
            length * (spare_nodes + (copies[0].ids != nullptr ? 2 * copies[0].ids->ne[0] : 0));
        context = make_context(most_nodes);
        graph = ggml_new_graph_custom(context.get(), most_nodes, false);
        for (std::size_t link = 0; link < length; link++) {
            const std::size_t first = nodes().size();
            copies[link % copies.size()].extend(context.get(), graph);
            if (results != nullptr) {
                place(nodes().subspan(first), results);
            }
        }
    }

    [[nodiscard]] std::span<ggml_tensor *> nodes() const {
        return {ggml_graph_nodes(graph), static_cast<std::size_t>(ggml_graph_n_nodes(graph))};
    }

    static void place(std::span<ggml_tensor *> link, ggml_backend_buffer_t results) {
        ggml_tallocr allocator = ggml_tallocr_new(results);
        for (ggml_tensor *node : link) {
            node->view_src != nullptr ? ggml_backend_view_init(node) : ggml_tallocr_alloc(&allocator, node);
        }
    }

    ggml_context_ptr context;
    ggml_cgraph *graph;
};

ggml_backend_buffer_ptr checked(ggml_backend_buffer_t buffer) {
    if (buffer == nullptr) {
        throw BadInput("ggml is out of memory; --no-peers leaves it out");
    }
    return ggml_backend_buffer_ptr(buffer);
}

} // namespace

std::optional<PeerTiming> time_ggml(const DeviceInfo &device, const PlainProduct &product, double bytes) {
    ggml_backend_dev_t found = find_device(device);
    const std::optional<ggml_type> type = find_type(product.type);
    if (found == nullptr || !type || product.x_transposed || product.w_transposed) {
        return std::nullopt;
    }
    const ggml_backend_ptr backend(ggml_backend_dev_init(found, nullptr));
    const std::size_t count = copies_for(device, bytes);
    const ggml_context_ptr inputs = make_context(spare_nodes * count);
    std::vector<Operands> copies;
    while (copies.size() < count) {
        copies.emplace_back(inputs.get(), product, *type);
    }

    std::size_t result_bytes = 0;
    const Graph link(copies, 1, nullptr);
    for (ggml_tensor *node : link.nodes()) {
        if (!ggml_backend_supports_op(backend.get(), node)) {
            return std::nullopt;
        }
        result_bytes += ggml_nbytes(node) + ggml_backend_get_alignment(backend.get());
    }
    const auto results = checked(ggml_backend_alloc_buffer(backend.get(), result_bytes));
    const auto memory = checked(ggml_backend_alloc_ctx_tensors(inputs.get(), backend.get()));
    ggml_backend_buffer_set_usage(memory.get(), GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
    const Input x = std::make_shared<Array>(product.x->as(DType::f32));
    for (const Operands &copy : copies) {
        copy.upload(product, x);
    }

    std::shared_ptr<Graph> latest;
    const auto make = [&](std::size_t length) {
        latest = std::make_shared<Graph>(copies, length, results.get());
        return [&, chain = latest] {
            const Stopwatch watch;
            if (ggml_backend_graph_compute(backend.get(), chain->graph) != GGML_STATUS_SUCCESS) {
                throw std::runtime_error("ggml failed to run its graph");
            }
            return watch.seconds();
        };
    };
    const double seconds = time_chain(make, count);
    const ggml_tensor *out = latest->nodes().back();
    PeerTiming timing{"ggml", ggml_version(), seconds, Array(DType::f32, {ggml_nelements(out)})};
    ggml_backend_tensor_get(out, timing.result.bytes.data(), 0, timing.result.bytes.size());
    return timing;
}

} // namespace trefoil::tools
