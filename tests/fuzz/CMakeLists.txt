option(TREFOIL_FUZZERS "Link the fuzzers, which needs Clang and -fsanitize=fuzzer-no-link in the flags" OFF)
set(TREFOIL_FUZZ_SECONDS 15 CACHE STRING "How long each fuzzer's test runs")

# Each line of these files is a first input.
file(GLOB problems_seeds ../suites/*.txt)
set(safetensors_seeds headers.txt)

foreach(name packs problems safetensors weights)
    # Compiled in every build, so that the linters see it.
    add_library(trefoil-fuzz-${name}-target OBJECT ${name}.cpp)
    target_link_libraries(trefoil-fuzz-${name}-target PUBLIC trefoil-harness)
    target_include_directories(trefoil-fuzz-${name}-target PRIVATE .. ../../core)
    target_include_directories(trefoil-fuzz-${name}-target SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
    if(NOT TREFOIL_FUZZERS)
        continue()
    endif()
    add_executable(trefoil-fuzz-${name})
    target_link_libraries(trefoil-fuzz-${name} PRIVATE trefoil-fuzz-${name}-target)
    target_link_options(trefoil-fuzz-${name} PRIVATE -fsanitize=fuzzer)

    set(corpus ${CMAKE_CURRENT_BINARY_DIR}/${name})
    file(MAKE_DIRECTORY ${corpus})
    foreach(file IN LISTS ${name}_seeds)
        file(STRINGS ${file} lines REGEX "^[^#]")
        foreach(line IN LISTS lines)
            string(SHA1 hash "${line}")
            file(WRITE ${corpus}/${hash} "${line}")
        endforeach()
    endforeach()
    add_labelled_test(fuzz.${name} fuzz trefoil-fuzz-${name} ${corpus} -seed=${TREFOIL_TEST_SEED} -max_len=400
        -max_total_time=${TREFOIL_FUZZ_SECONDS} -timeout=120 -verbosity=0)
endforeach()
