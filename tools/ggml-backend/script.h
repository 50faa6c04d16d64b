// The calls that some nodes come to. One translation serves to check a node and to run it, so the two cannot
// disagree. Ops compile side by side while later nodes are translated.
#pragma once

#include <future>
#include <map>

#include "ggml-backend/card.h"
#include "ggml-backend/tensors.h"

namespace trefoil::ggml {

template <class Desc> using Pending = std::shared_future<Op<Desc>>;

class Script {
  public:
    enum class Mode : uint8_t {
        check, ///< Compiles and allocates nothing. The nodes need have no memory yet.
        build,
    };

    Script(Session &session, Mode mode) : session_(session), mode_(mode) {}

    /// Starts the calls for some nodes. Their descriptors must follow from `kind` and those nodes'
    /// signatures.
    void begin(std::string_view kind, const std::vector<const ggml_tensor *> &nodes);

    template <class Desc> Pending<Desc> op(const Desc &desc) {
        if (mode_ == Mode::check) {
            must(Op<Desc>::supports(session_.device, desc));
            return {};
        }
        std::any &cached = session_.ops[subject_ += '+'];
        if (!cached.has_value()) {
            cached = std::async(std::launch::async, [&device = session_.device, desc] {
                         return must(Op<Desc>::create(device, desc));
                     }).share();
        }
        return std::any_cast<Pending<Desc>>(cached);
    }

    template <class Desc> void run(const Pending<Desc> &op, const Desc::Args &args) {
        calls_.push_back([op, args](Stream &stream) { must(op.get().encode(stream, args)); });
    }
    template <class Desc> void call(const Desc &desc, const Desc::Args &args) { run(op(desc), args); }

    /// Of rank 4.
    [[nodiscard]] Tensor view(const ggml_tensor *tensor) const;
    /// The same, if its rows are contiguous.
    [[nodiscard]] Tensor rows(const ggml_tensor *tensor) const;
    [[nodiscard]] bool is_packed(const ggml_tensor *tensor) const;
    /// Matrices of weights as they lie, or floats after packing them for this once.
    PackedWeights weights(const ggml_tensor *tensor, int64_t batch = 0);
    /// Memory that is the caller's until the next begin.
    Tensor temporary(DType dtype, const Dims &shape);
    Tensor constant(const std::vector<float> &values) {
        return constant(DType::f32, std::as_bytes(std::span(values)));
    }
    /// i32 from 0 up.
    Tensor counting(int64_t count);

    [[nodiscard]] std::size_t calls() const { return calls_.size(); }
    [[nodiscard]] Recording record();

  private:
    Tensor constant(DType dtype, std::span<const std::byte> bytes);
    /// A buffer, and the offset of that many bytes in it.
    std::pair<const Buffer &, std::size_t> reserve(std::size_t bytes);
    [[nodiscard]] std::pair<const Buffer &, std::size_t> place_of(const ggml_tensor *tensor) const;

    Session &session_;
    Mode mode_;
    std::string subject_;
    std::size_t reserved_ = 0;
    std::vector<std::shared_ptr<Buffer>> outgrown_;
    std::map<std::string, Buffer> constants_;
    std::vector<std::function<void(Stream &)>> calls_;
};

} // namespace trefoil::ggml
