#include "ggml-backend/graph.h"

#include <algorithm>

#include <ggml-impl.h>

#include "ggml-backend/fusions.h"
#include "ggml-backend/nodes.h"
#include "ggml-backend/storage.h"

namespace trefoil::ggml {
namespace {

constexpr std::size_t most_graphs = 128;   ///< A model whose experts stay on the CPU has one for each layer.
constexpr std::size_t most_entries = 8192; ///< Of ops and of verdicts, which come with each new size.

std::vector<Node> nodes_with_work(const ggml_cgraph *graph) {
    std::vector<Node> nodes;
    for (int i = 0; i < graph->n_nodes; i++) {
        const ggml_tensor *node = graph->nodes[i];
        if (!does_nothing(node) && (node->flags & GGML_TENSOR_FLAG_COMPUTE) != 0) {
            const int readers = ggml_node_get_use_count(graph, i);
            nodes.push_back({node, ggml_node_has_n_uses(graph, i, readers) ? readers : -1});
        }
    }
    return nodes;
}

/// Fusions also depend on which node reads which, and the memory of nodes that are not alive at once may be
/// the same.
std::string signature_of(std::span<const Node> nodes) {
    std::string signature;
    std::unordered_map<const ggml_tensor *, std::size_t> numbers;
    const auto append_place = [&](const ggml_tensor *tensor) {
        if (tensor != nullptr) {
            append_bytes(signature, std::array<void *, 2>{tensor->buffer, tensor->data});
            append_bytes(signature, numbers.try_emplace(tensor, numbers.size()).first->second);
        }
    };
    for (const auto &[tensor, readers] : nodes) {
        append_signature(signature, tensor);
        append_bytes(signature, readers);
        append_place(tensor);
        std::ranges::for_each(tensor->src, append_place);
    }
    return signature;
}

Recording record(Session &session, std::span<const Node> nodes) {
    if (session.ops.size() > most_entries) {
        session.ops.clear();
    }
    const std::vector<const ggml_tensor *> tensors = tensors_of(nodes);
    try {
        settle_weights(session, tensors);
        Script script(session, Script::Mode::build);
        while (!nodes.empty()) {
            nodes = nodes.subspan(translate_next(script, nodes));
        }
        GGML_LOG_DEBUG("Trefoil records %zu nodes as %zu calls\n", tensors.size(), script.calls());
        return script.record();
    } catch (...) {
        session.ops.clear(); // One may hold a failure that will not come again.
        throw;
    }
}

} // namespace

bool supports(Session &session, const ggml_tensor *node) {
    if (does_nothing(node)) {
        return true;
    }
    if (session.verdicts.size() > most_entries) {
        session.verdicts.clear();
    }
    std::string signature;
    append_signature(signature, node);
    const auto [verdict, is_new] = session.verdicts.try_emplace(signature, false);
    if (is_new) {
        try {
            Script script(session, Script::Mode::check);
            translate(script, node);
            verdict->second = true;
        } catch (const Failure &failure) {
            GGML_LOG_DEBUG("Trefoil declines %s of %s: %s\n", ggml_op_desc(node), node->name, failure.what());
        }
    }
    return verdict->second;
}

void compute(Session &session, const ggml_cgraph *graph) {
    std::list<Recorded> &graphs = session.graphs;
    auto found = graph->uid == 0 ? graphs.end() : std::ranges::find(graphs, graph->uid, &Recorded::uid);
    if (found == graphs.end()) {
        const std::vector<Node> nodes = nodes_with_work(graph);
        if (nodes.empty()) {
            return;
        }
        std::string signature = signature_of(nodes);
        found = std::ranges::find(graphs, signature, &Recorded::signature);
        if (found == graphs.end()) {
            Recording recording = record(session, nodes);
            found = graphs.insert(graphs.begin(), {std::move(signature), 0, std::move(recording)});
        }
        found->uid = graph->uid;
    }
    graphs.splice(graphs.begin(), graphs, found);
    if (graphs.size() > most_graphs) {
        graphs.pop_back();
    }
    must(session.stream.replay(graphs.front().recording));
}

} // namespace trefoil::ggml
