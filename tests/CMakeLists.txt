find_package(Catch2 3 REQUIRED)
find_program(PYTEST pytest HINTS ${PROJECT_SOURCE_DIR}/.deps/python/bin NO_CACHE)

get_target_property(built trefoil TREFOIL_BACKENDS)
if(NOT built)
    set(built "")
endif()
set(required ${built})
list(REMOVE_ITEM required cuda)
if(DEFINED TREFOIL_REQUIRED_APIS)
    set(required ${TREFOIL_REQUIRED_APIS})
endif()
set(TREFOIL_TEST_SEED 1 CACHE STRING "The seed of the tests' random shapes")

function(add_catch_program name folder)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    add_executable(${name} ${sources})
    target_include_directories(${name} PRIVATE .)
    target_link_libraries(${name} PRIVATE trefoil-harness ${ARGN})
    # conda-forge's Catch2 needs the newer libstdc++ beside it, which is the one found at run time.
    target_link_options(${name} PRIVATE LINKER:--allow-shlib-undefined)
    target_compile_definitions(${name} PRIVATE TREFOIL_SUITES="${CMAKE_CURRENT_SOURCE_DIR}/suites")
endfunction()

# Tests leave the user's own program cache alone.
function(add_labelled_test name label)
    add_test(NAME ${name} COMMAND ${ARGN})
    set_tests_properties(${name} PROPERTIES LABELS ${label} SKIP_RETURN_CODE 77 TIMEOUT 1200
        FAIL_REGULAR_EXPRESSION "Validation Error"
        ENVIRONMENT TREFOIL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/programs)
endfunction()

add_catch_program(trefoil-conformance conformance Catch2::Catch2)
foreach(api vulkan opencl cuda)
    if(api IN_LIST required)
        set(optional "")
    elseif(api IN_LIST built)
        set(optional --optional)
    else()
        continue()
    endif()
    foreach(group attention caches experts linear linear_forms formats kv_cache limits hard matmul random rope small_ops runtime)
        add_labelled_test(${api}.${group} ${api}
            trefoil-conformance --api ${api} ${optional} --rng-seed ${TREFOIL_TEST_SEED} [${group}])
    endforeach()
endforeach()

add_catch_program(trefoil-host-tests host Catch2::Catch2WithMain)
add_labelled_test(host host trefoil-host-tests)

add_executable(trefoil-example example.cpp)
target_compile_options(trefoil-example PRIVATE -fno-exceptions -fno-rtti)
target_link_libraries(trefoil-example PRIVATE trefoil::trefoil)
if(required)
    add_labelled_test(example tools trefoil-example)
endif()

# Built here only so that the linter sees it.
add_library(trefoil-engine OBJECT EXCLUDE_FROM_ALL engine/engine.cpp)
target_link_libraries(trefoil-engine PRIVATE trefoil::trefoil)

# These call the backends' compilers directly, for devices that the machine need not have.
if(cuda IN_LIST built OR vulkan IN_LIST built)
    add_catch_program(trefoil-compile-tests compile Catch2::Catch2WithMain)
    target_include_directories(trefoil-compile-tests PRIVATE ../core ../backends)
    foreach(api cuda vulkan)
        if(api IN_LIST built)
            string(TOUPPER TREFOIL_${api} switch)
            target_compile_definitions(trefoil-compile-tests PRIVATE ${switch})
            add_labelled_test(${api}.compile ${api} trefoil-compile-tests [${api}])
        endif()
    endforeach()
endif()

if(NOT PYTEST)
    message(STATUS "Trefoil: the tools' tests need pytest, and are left out")
elseif(required)
    list(JOIN required "," apis)
    add_labelled_test(tools tools ${PYTEST} -q -p no:cacheprovider
        ${CMAKE_CURRENT_SOURCE_DIR}/tools --bin $<TARGET_FILE_DIR:trefoil-diff> --apis ${apis})
endif()
