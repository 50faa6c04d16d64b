#pragma once

#include <nlohmann/json.hpp>

#include "support/errors.h"
#include "support/files.h"

namespace trefoil::llm {

/// Parses a file and gives it to `use`. A syntax error, or a field that is missing or of the wrong type,
/// is reported with the file's name.
template <class Use> auto with_json(const std::filesystem::path &path, Use use) {
    try {
        return use(nlohmann::json::parse(tools::open_input(path)));
    } catch (const nlohmann::json::exception &error) {
        throw tools::BadInput("{}: {}", path.string(), error.what());
    }
}

} // namespace trefoil::llm
