find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp)
add_library(trefoil-support STATIC ${sources})
target_include_directories(trefoil-support PUBLIC .)
target_link_libraries(trefoil-support PUBLIC trefoil CLI11::CLI11 nlohmann_json::nlohmann_json Threads::Threads)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS harness/*.cpp)
add_library(trefoil-harness STATIC ${sources})
target_link_libraries(trefoil-harness PUBLIC trefoil-support)
# The idle device implements the backend interface.
target_include_directories(trefoil-harness PRIVATE ../core)

function(add_tool name library)
    file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
    add_executable(trefoil-${name} ${sources})
    target_link_libraries(trefoil-${name} PRIVATE ${library})
endfunction()

add_tool(diff trefoil-harness)
add_tool(bench trefoil-harness)
add_tool(llm trefoil-support)

# The benchmark's peers.
get_target_property(built trefoil TREFOIL_BACKENDS)
find_package(CUDAToolkit QUIET)
if(cuda IN_LIST built AND TARGET CUDA::cublasLt)
    message(STATUS "Trefoil: the benchmark also times cuBLASLt")
    target_sources(trefoil-bench PRIVATE bench/peers/cublaslt.cpp)
    target_compile_definitions(trefoil-bench PRIVATE TREFOIL_CUBLASLT)
    target_link_libraries(trefoil-bench PRIVATE CUDA::cublasLt CUDA::cudart_static)
endif()
find_package(ggml CONFIG QUIET)
if(ggml_FOUND)
    enable_language(C) # Its targets ask for C11.
    message(STATUS "Trefoil: the benchmark also times the ggml in ${ggml_DIR}")
    target_sources(trefoil-bench PRIVATE bench/peers/ggml.cpp)
    target_compile_definitions(trefoil-bench PRIVATE TREFOIL_GGML)
    target_link_libraries(trefoil-bench PRIVATE ggml::ggml ggml::ggml-base)
endif()

set(TREFOIL_GGML_SOURCE "" CACHE PATH "The folder ggml of llama.cpp's source, to build the ggml backend for it")
if(TREFOIL_GGML_SOURCE)
    message(STATUS "Trefoil: building the ggml backend for ${TREFOIL_GGML_SOURCE}")
    add_subdirectory(ggml-backend)
endif()
