// Drivers and run-time compilers are opened when first needed: a linked library that is absent would stop
// the engine before `main`.
#pragma once

#include <string>

namespace trefoil::detail {

/// Stays loaded for the life of the process, as drivers expect.
class SharedLibrary {
  public:
    /// Opens lib<name>.so.<version>, or fails with `unsupported`.
    SharedLibrary(const std::string &name, int version);

    [[nodiscard]] void *symbol(const char *name) const;

  private:
    void *handle_;
};

} // namespace trefoil::detail

#define TREFOIL_STRING(name) #name

/// Declares a pointer to a function of the `library` member, under the name that its header gives it. A
/// header may rename a function to its current version with a macro; the looked-up symbol follows that.
// NOLINTBEGIN(bugprone-macro-parentheses): the parameter is a name.
#define TREFOIL_IMPORT(name)                                                                                 \
    decltype(&::name) name = reinterpret_cast<decltype(&::name)>(library.symbol(TREFOIL_STRING(name)))
// NOLINTEND(bugprone-macro-parentheses)
