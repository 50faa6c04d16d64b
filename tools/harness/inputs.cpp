#include "harness/inputs.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <numbers>

#include "support/errors.h"

namespace trefoil::tools {
namespace {

bool matches(const Shape &shape, const Shape &pattern) {
    const auto [size, wanted] = std::mismatch(shape.rbegin(), shape.rend(), pattern.rbegin(), pattern.rend(),
                                              [](int64_t a, int64_t b) { return b == any_size || a == b; });
    return wanted == pattern.rend() ? size == shape.rend() : *wanted == any_axes;
}

std::string pattern_text(const Shape &pattern) {
    std::vector<std::string> words;
    for (const int64_t size : pattern) {
        if (size >= 0) {
            words.push_back(std::to_string(size));
        } else {
            words.emplace_back(size == any_size ? "any" : "...");
        }
    }
    return std::format("{::}", words);
}

} // namespace

Generator uniform(double low, double high) {
    return [=](Random &random, int64_t) { return draw_between(random, low, high); };
}

Generator spread(double deviation) {
    return uniform(-deviation * std::numbers::sqrt3, deviation * std::numbers::sqrt3);
}

Generator whole_numbers(int64_t low, int64_t high) {
    return [=](Random &random, int64_t) {
        return static_cast<double>(low + static_cast<int64_t>(random() % (high - low + 1)));
    };
}

Inputs::Inputs(const Safetensors &file) : read_([file](const std::string &name) { return file.read(name); }) {
    for (const std::string &name : file.names()) {
        given_[name] = false;
    }
}

Inputs::Inputs(std::map<std::string, Array> tensors) {
    for (const auto &[name, array] : tensors) {
        given_[name] = false;
    }
    read_ = [tensors = std::move(tensors)](const std::string &name) { return tensors.at(name); };
}

bool Inputs::wants(Keys &keys, const std::string &name) const { return keys.flag(name, has(name)); }

Array Inputs::get(const std::string &name, DType dtype, const Shape &shape, const Generator &generate) {
    if (random()) {
        Random engine = seeded(seed, name);
        Array array(dtype, shape);
        for (int64_t i = 0, size = array.size(); i < size; i++) {
            array.set(i, generate(engine, i));
        }
        return array;
    }
    if (!has(name)) {
        throw BadInput("the inputs have no tensor {}, which this problem needs", name);
    }
    given_[name] = true;
    Array array = read_(name);
    if (!matches(array.shape, shape)) {
        throw BadInput("tensor {} has shape {}, but the problem needs {}", name, to_text(array.shape),
                       pattern_text(shape));
    }
    return array;
}

Input Inputs::exact(const std::string &name, const std::string &key, DType dtype, const Shape &shape,
                    const Generator &generate) {
    Array array = get(name, dtype, shape, generate);
    if (array.dtype != dtype) {
        throw BadInput("tensor {} is {}, but the problem needs {}; the key {} sets that", name,
                       name_of(array.dtype), name_of(dtype), key);
    }
    return made_[name] = std::make_shared<Array>(std::move(array));
}

Input Inputs::floats(const std::string &name, DType dtype, const Shape &shape, const Generator &generate) {
    Array array = get(name, dtype, shape, generate);
    if (!is_float(array.dtype)) {
        throw BadInput("tensor {} is {}, but must be f32, f16 or bf16", name, name_of(array.dtype));
    }
    return made_[name] = std::make_shared<Array>(std::move(array));
}

Input Inputs::converted(const std::string &name, DType dtype, const Shape &shape, const Generator &generate) {
    const Array array = get(name, dtype, shape, generate);
    auto result = std::make_shared<Array>(array.as(dtype));
    for (int64_t i = 0; array.dtype != dtype && i < array.size(); i++) {
        if ((*result)[i] != array[i] && !(std::isnan(array[i]) && is_float(dtype))) {
            throw BadInput("tensor {} must be {}, which cannot hold its value {}", name, name_of(dtype),
                           array[i]);
        }
    }
    return made_[name] = result;
}

std::vector<std::string> Inputs::unused() const {
    std::vector<std::string> names;
    for (const auto &[name, used] : given_) {
        if (!used) {
            names.push_back(name);
        }
    }
    return names;
}

} // namespace trefoil::tools
