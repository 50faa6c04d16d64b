// Words of the form key=value, as in problem strings and --limits.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "trefoil/tensor.h"

namespace trefoil::tools {

/// A getter without a default requires its key. Each throws BadInput for a value that it cannot read.
class Keys {
  public:
    /// `context` starts each message.
    Keys(std::string context, const std::string &words);

    bool has(const std::string &key);
    /// A whole number from 0 to 2^31 - 1.
    int size(const std::string &key, std::optional<int> fallback = {});
    /// The same from 1 on, where the library would take 0 to mean its default.
    int positive(const std::string &key, int fallback);
    double number(const std::string &key, double fallback);
    bool flag(const std::string &key, bool fallback = false);
    /// The index of the value in `names`.
    int choice(const std::string &key, const std::vector<std::string> &names, int fallback);
    /// f32, f16 or bf16.
    DType dtype(const std::string &key, DType fallback);

    /// Refuses the keys that no getter asked for.
    void finish() const;

  private:
    [[noreturn]] void refuse(const std::string &key, const std::string &wanted) const;

    std::string context_;
    std::map<std::string, std::string> values_;
    std::set<std::string> known_;
};

} // namespace trefoil::tools
