// Norm's planner, which linear uses too.
#pragma once

#include "ops/planner.h"
#include "trefoil/norm.h"

namespace trefoil::detail {

template <> class Planner<NormDesc> : public Plan {
  public:
    static constexpr const char *name = "norm";

    Planner(const Capabilities &capabilities, const NormDesc &desc);
    Call check(const NormDesc::Args &args, Operands &operands) const;
    void launch(const NormDesc::Args &args, const Launcher &launcher) const;

  private:
    NormDesc desc_;
    DType out_dtype_;
    std::optional<DType> residual_dtype_;
    RowSplit split_;
};

} // namespace trefoil::detail
