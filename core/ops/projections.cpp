#include "trefoil/projections.h"

#include "ops/linear_plan.h"
#include "ops/planner.h"

namespace trefoil {
namespace detail {
namespace {

struct Names {
    const char *weights, *bias, *out;
};

constexpr std::array<Names, ProjectionsDesc::max_outputs> operand_names{
    {{"outputs[0].weights", "outputs[0].bias", "outputs[0].out"},
     {"outputs[1].weights", "outputs[1].bias", "outputs[1].out"},
     {"outputs[2].weights", "outputs[2].bias", "outputs[2].out"},
     {"outputs[3].weights", "outputs[3].bias", "outputs[3].out"}}};

std::vector<LinearDesc> linears_of(const ProjectionsDesc &desc) {
    require_between("the number of outputs", std::ssize(desc.outputs), 1, ProjectionsDesc::max_outputs);
    std::vector<LinearDesc> linears;
    for (const ProjectionsDesc::Output &output : desc.outputs) {
        require(output.weights.k == desc.outputs[0].weights.k, operand_names[linears.size()].weights,
                ".k is ", output.weights.k, ", but the first output's is ", desc.outputs[0].weights.k);
        linears.push_back(completed({.weights = output.weights,
                                     .dtype = desc.dtype,
                                     .out_dtype = output.out_dtype,
                                     .compute = desc.compute,
                                     .int8_activations = desc.int8_activations,
                                     .bias = output.bias,
                                     .act = output.act,
                                     .norm_eps = desc.norm_eps,
                                     .rows = desc.rows,
                                     .aligned = desc.aligned}));
    }
    return linears;
}

} // namespace

template <> class Planner<ProjectionsDesc> : public LinearPlan {
  public:
    static constexpr const char *name = "projections";

    Planner(const Capabilities &capabilities, const ProjectionsDesc &desc)
        : LinearPlan(capabilities, linears_of(desc), false) {}

    Call check(const ProjectionsDesc::Args &args, Operands &operands) const {
        const LinearDesc &shared = descs_[0];
        operands.input("x", args.x, shared.dtype, {any, shared.weights.k});
        const int64_t m = args.x.shape[0];
        require_in_range("the number of rows", m, shared.rows);
        operands.input("gamma", args.gamma, when(shared.norm_eps.has_value(), DType::f32),
                       {shared.weights.k});
        for (std::size_t index = 0; index < args.outputs.size(); index++) {
            const Names &names = operand_names[index];
            const ProjectionsDesc::Args::Output &given = args.outputs[index];
            const bool wanted = index < descs_.size();
            const LinearDesc &desc = wanted ? descs_[index] : shared;
            check_weights(names.weights, given.weights, wanted ? &layouts_[index] : nullptr, operands);
            operands.input(names.bias, given.bias, wanted ? desc.bias : std::nullopt, {desc.weights.n});
            operands.output(names.out, given.out, wanted ? desc.out_dtype : std::nullopt,
                            {m, desc.weights.n});
        }
        return call_for(m, args.x);
    }

    void launch(const ProjectionsDesc::Args &args, const Launcher &launcher) const {
        std::array<LinearDesc::Args, ProjectionsDesc::max_outputs> linears;
        std::ranges::transform(args.outputs, linears.begin(),
                               [&](const ProjectionsDesc::Args::Output &given) {
                                   return LinearDesc::Args{.x = args.x,
                                                           .weights = given.weights,
                                                           .bias = given.bias,
                                                           .gamma = args.gamma,
                                                           .out = given.out};
                               });
        launch_rows(linears, args.x.shape[0], launcher);
    }
};

} // namespace detail

template class Op<ProjectionsDesc>;

} // namespace trefoil
