# Writes the C++ file TO, which holds the text of every kernel file under FROM.
file(GLOB_RECURSE paths RELATIVE ${FROM} ${FROM}/*.h ${FROM}/*.k)
set(entries "")
foreach(path IN LISTS paths)
    file(READ ${FROM}/${path} text)
    string(APPEND entries "{\"${path}\", R\"kernel(\n${text})kernel\"},\n")
endforeach()
file(WRITE ${TO} "#include <map>
#include <string_view>
namespace trefoil::detail {
const std::map<std::string_view, std::string_view> &kernel_files() {
static const std::map<std::string_view, std::string_view> files{
${entries}};
return files;
}
}
")
