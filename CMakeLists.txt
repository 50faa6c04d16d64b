cmake_minimum_required(VERSION 3.25)
project(trefoil VERSION 0.1.0 LANGUAGES CXX)

option(TREFOIL_TOOLS "Build trefoil-diff, trefoil-bench and trefoil-llm" ${PROJECT_IS_TOP_LEVEL})
option(TREFOIL_TESTS "Build the tests, and the tools that they run" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL)
    if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
        set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
    endif()
    set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
    set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
    # Where tools/dev puts the packages that it installs.
    list(APPEND CMAKE_PREFIX_PATH ${PROJECT_SOURCE_DIR}/.deps/sdk)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
if(CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
    # Descriptors are made for designated initialisers that leave fields out.
    add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
endif()

add_subdirectory(core)
add_subdirectory(backends)
if(TREFOIL_TOOLS OR TREFOIL_TESTS)
    add_subdirectory(tools)
endif()
if(TREFOIL_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
