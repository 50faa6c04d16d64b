#include "runtime/failure.h"

#include <sstream>

namespace trefoil::detail {

std::string joined(std::initializer_list<TextPart> parts) {
    std::ostringstream stream;
    stream.imbue(std::locale::classic());
    for (const TextPart &part : parts) {
        part.print(stream, part.value);
    }
    return stream.str();
}

void fail_with(ErrorCode code, std::initializer_list<TextPart> parts) {
    throw Failure({code, joined(parts)});
}

} // namespace trefoil::detail
