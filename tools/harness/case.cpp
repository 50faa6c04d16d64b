#include "harness/case.h"

#include <sstream>

#include "harness/cases/builder.h"
#include "support/files.h"

namespace trefoil::tools {

Case make_case(const std::string &problem, Inputs &inputs) {
    static const std::map<std::string, void (*)(Builder &)> ops{
        {"attention", attention_case}, {"elementwise", elementwise_case},
        {"experts", experts_case},     {"route", route_case},
        {"gather", gather_case},       {"glu", glu_case},
        {"linear", linear_case},       {"matmul", matmul_case},
        {"merge", merge_case},         {"norm", norm_case},
        {"reorder", reorder_case},     {"rope", rope_case},
        {"scatter", scatter_case},     {"softmax", softmax_case},
        {"top_k", top_k_case},         {"projections", projections_case}};
    std::istringstream words(problem);
    std::string op;
    std::string rest;
    std::getline(words >> op, rest, '\0');
    if (!ops.contains(op)) {
        std::string names;
        for (const auto &[name, build] : ops) {
            names += " " + name;
        }
        throw BadInput("unknown op {:?}; a problem starts with one of{}", op, names);
    }
    Builder builder(Keys(op, rest), inputs);
    builder.made.problem = problem;
    ops.at(op)(builder);
    builder.keys.finish();
    return std::move(builder.made);
}

std::vector<std::string> read_suite(const std::filesystem::path &path) {
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    constexpr const char *blank = " \t";
    std::ifstream input = open_input(path);
    std::string text(std::istreambuf_iterator<char>(input), {});
    if (text.contains('\0')) {
        throw BadInput("{} is not UTF-8 text", path.string());
    }
    std::ranges::replace(text, '\r', '\n');
    std::istringstream file(text);
    std::vector<std::string> problems;
    for (std::string line; std::getline(file, line);) {
        line = line.substr(0, line.find('#'));
        line.erase(
            0, line.find_first_not_of(blank, line.starts_with(byte_order_mark) ? byte_order_mark.size() : 0));
        line.erase(line.find_last_not_of(blank) + 1);
        if (!line.empty()) {
            problems.push_back(line);
        }
    }
    if (problems.empty()) {
        throw BadInput("{} holds no problem", path.string());
    }
    return problems;
}

} // namespace trefoil::tools
