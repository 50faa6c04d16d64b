find_package(CLI11 REQUIRED)
find_package(fmt 11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp)
add_library(trefoil-support STATIC ${sources})
target_include_directories(trefoil-support PUBLIC .)
target_link_libraries(trefoil-support PUBLIC trefoil CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS harness/*.cpp)
add_library(trefoil-harness STATIC ${sources})
target_link_libraries(trefoil-harness PUBLIC trefoil-support)

function(add_tool name library)
    file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
    add_executable(trefoil-${name} ${sources})
    target_link_libraries(trefoil-${name} PRIVATE ${library})
endfunction()

add_tool(diff trefoil-harness)
add_tool(bench trefoil-harness)
add_tool(llm trefoil-support)
