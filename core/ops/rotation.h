// The host's side of kernels/rope/head.h, for any op whose kernel includes it.
#pragma once

#include "ops/kv_encoding.h"
#include "trefoil/rotation.h"

namespace trefoil::detail {

class Rotation {
  public:
    /// Checks the descriptor for heads of `dim` channels. A team also has room for `dim_v`, which may be 0.
    Rotation(RotationDesc desc, int dim, int dim_v);

    /// HEAD_TEAM: the threads that take one head. At most 128.
    [[nodiscard]] int64_t team() const { return team_; }
    /// STAGED_HEAD: the floats of shared memory that a team needs to store a head in that cache.
    [[nodiscard]] int64_t staged_floats(const KvEncoding &cache) const;
    /// Whether each thread's octets are whole and start at multiples of 8, as HEADS_ALIGNED needs.
    [[nodiscard]] bool whole_octets() const;

    /// All that head.h needs, the cache's constants included. HEADS_ALIGNED is 0.
    [[nodiscard]] Constants constants(const KvEncoding &cache) const;
    /// For a kernel that lists ROTATION_ARGS and takes none of them. HAS_ROTATION is 0.
    [[nodiscard]] static Constants absent();
    /// What Plan::table must hold.
    [[nodiscard]] std::vector<std::byte> table() const;

    void check(const RotationDesc::Args &args, int64_t tokens, Operands &operands) const;
    /// Refuses every tensor, for a descriptor with no rotation.
    static void check_absent(const RotationDesc::Args &args, Operands &operands);

    /// Sets the members that come from ROTATION_ARGS.
    template <class Args> static void fill(Args &values, const RotationDesc::Args &args, const Span &table) {
        values.q_gamma = args.q_gamma;
        values.k_gamma = args.k_gamma;
        values.positions = args.positions;
        values.turns = table;
        values.factors = args.factors;
        values.cosines = args.cos;
        values.sines = args.sin;
        values.table_strides = {outer_strides<1>(args.cos ? args.cos : args.positions)[0],
                                outer_strides<1>(args.sin)[0]};
    }

  private:
    void check_descriptor() const;
    [[nodiscard]] int pairs() const { return desc_.rotary / 2; }
    [[nodiscard]] double frequency(int pair) const;

    RotationDesc desc_;
    int dim_;
    int dim_v_;
    int paired_ = 0; ///< The channels that form pairs, turned or not. It is also the width of the tables.
    int64_t team_ = 0;
    int last_axis_ = -1;
};

} // namespace trefoil::detail
