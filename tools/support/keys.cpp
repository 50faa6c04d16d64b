#include "support/keys.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <format>
#include <ranges>
#include <sstream>

#include "support/errors.h"

namespace trefoil::tools {
namespace {

template <class T> std::optional<T> parse(const std::string &text) {
    T value{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

} // namespace

Keys::Keys(std::string context, const std::string &words) : context_(std::move(context)) {
    std::istringstream stream(words);
    for (std::string word; stream >> word;) {
        const std::size_t equals = word.find('=');
        if (equals == std::string::npos || equals == 0) {
            throw BadInput("{}: {:?} is not of the form key=value", context_, word);
        }
        if (!values_.emplace(word.substr(0, equals), word.substr(equals + 1)).second) {
            throw BadInput("{}: {} is given twice", context_, word.substr(0, equals));
        }
    }
}

void Keys::refuse(const std::string &key, const std::string &wanted) const {
    throw BadInput("{}: {} is {:?}, but must be {}", context_, key, values_.at(key), wanted);
}

bool Keys::has(const std::string &key) {
    known_.insert(key);
    return values_.contains(key);
}

int Keys::size(const std::string &key, std::optional<int> fallback) {
    if (!has(key)) {
        return fallback ? *fallback : throw BadInput("{}: {} is missing", context_, key);
    }
    const int value = parse<int>(values_.at(key)).value_or(-1);
    if (value < 0) {
        refuse(key, std::format("a whole number from 0 to {}", INT32_MAX));
    }
    return value;
}

int Keys::positive(const std::string &key, int fallback) {
    const int value = size(key, fallback);
    if (value == 0 && has(key)) {
        refuse(key, "at least 1");
    }
    return value;
}

double Keys::number(const std::string &key, double fallback) {
    const double value = has(key) ? parse<double>(values_.at(key)).value_or(NAN) : fallback;
    if (!std::isfinite(value)) {
        refuse(key, "a finite number");
    }
    return value;
}

bool Keys::flag(const std::string &key, bool fallback) {
    return choice(key, {"0", "1"}, fallback ? 1 : 0) == 1;
}

int Keys::choice(const std::string &key, const std::vector<std::string> &names, int fallback) {
    if (!has(key)) {
        return fallback;
    }
    const auto found = std::ranges::find(names, values_.at(key));
    if (found == names.end()) {
        refuse(key, std::format("one of {:n:}", names));
    }
    return static_cast<int>(found - names.begin());
}

DType Keys::dtype(const std::string &key, DType fallback) {
    return static_cast<DType>(choice(key, {"f32", "f16", "bf16"}, static_cast<int>(fallback)));
}

void Keys::finish() const {
    for (const auto &[key, value] : values_) {
        if (!known_.contains(key)) {
            throw BadInput("{}: unknown key {:?}; here the keys are {}", context_, key,
                           known_ | std::views::join_with(' ') | std::ranges::to<std::string>());
        }
    }
}

} // namespace trefoil::tools
