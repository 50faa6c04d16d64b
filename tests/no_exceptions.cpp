// An engine built without exceptions and RTTI still gets errors as values.
#include "trefoil/trefoil.h"

int main() {
    const auto refused = trefoil::Glu::variants({}, {.width = -1});
    return !refused && refused.error().code == trefoil::ErrorCode::invalid_argument ? 0 : 1;
}
