# Engines that link Trefoil from outside. tests/tools/test_install.py builds them.
cmake_minimum_required(VERSION 4.4)
project(engine LANGUAGES CXX)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

if(TREFOIL_GIT_URL)
    include(FetchContent)
    FetchContent_Declare(trefoil GIT_REPOSITORY ${TREFOIL_GIT_URL} GIT_TAG main)
    FetchContent_MakeAvailable(trefoil)
elseif(TREFOIL_SOURCE)
    add_subdirectory(${TREFOIL_SOURCE} trefoil)
else()
    find_package(trefoil 0.1 REQUIRED)
endif()

add_executable(engine engine.cpp)
target_link_libraries(engine PRIVATE trefoil::trefoil)

add_executable(abrupt_exit abrupt_exit.cpp)
target_link_libraries(abrupt_exit PRIVATE trefoil::trefoil)

if(WITH_OWN_VULKAN)
    add_subdirectory(own_vulkan)
endif()
