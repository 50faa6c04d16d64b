# An engine that links Trefoil from outside. tests/tools/test_install.py builds it.
cmake_minimum_required(VERSION 3.25)
project(engine LANGUAGES CXX)

if(TREFOIL_SOURCE)
    add_subdirectory(${TREFOIL_SOURCE} trefoil)
else()
    find_package(trefoil 0.1 REQUIRED)
endif()
add_executable(engine engine.cpp)
target_link_libraries(engine PRIVATE trefoil::trefoil)
