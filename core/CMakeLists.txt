find_package(Threads REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

set(kernel_dir ${PROJECT_SOURCE_DIR}/kernels)
file(GLOB_RECURSE kernel_files CONFIGURE_DEPENDS ${kernel_dir}/*.h ${kernel_dir}/*.k)
add_custom_command(
    OUTPUT kernel_files.cpp
    COMMAND ${CMAKE_COMMAND} -DFROM=${kernel_dir} -DTO=kernel_files.cpp -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
    DEPENDS ${kernel_files} embed.cmake)

file(GLOB sources CONFIGURE_DEPENDS runtime/*.cpp ops/*.cpp c_api/*.cpp)
add_library(trefoil STATIC ${sources} kernel_files.cpp)
add_library(trefoil::trefoil ALIAS trefoil)
set_target_properties(trefoil PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_features(trefoil PUBLIC cxx_std_23)
set(release "$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU,Clang>>")
# -O3 adds a third of a megabyte, and the time goes to the device anyway.
target_compile_options(trefoil PRIVATE $<${release}:-O2>)
# The C API is hundreds of small wrappers.
set_source_files_properties(c_api/functions.cpp PROPERTIES COMPILE_OPTIONS $<${release}:-Os>)
target_compile_definitions(trefoil PRIVATE TREFOIL_COMPILERS=$<BOOL:${TREFOIL_COMPILERS}>)
target_include_directories(trefoil PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> PRIVATE . ${kernel_dir})
target_include_directories(trefoil SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(trefoil PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
