# ggml's symbols come from the program that loads the module.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(ggml-trefoil MODULE ${sources})
set_target_properties(ggml-trefoil PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib CXX_VISIBILITY_PRESET hidden)
foreach(header include/ggml.h src/ggml-backend-impl.h)
    if(NOT EXISTS ${TREFOIL_GGML_SOURCE}/${header})
        message(FATAL_ERROR "Trefoil: TREFOIL_GGML_SOURCE is ${TREFOIL_GGML_SOURCE}, which has no ${header}. "
            "Name the folder ggml of llama.cpp's source.")
    endif()
endforeach()
target_include_directories(ggml-trefoil PRIVATE ..)
target_include_directories(ggml-trefoil SYSTEM PRIVATE ${TREFOIL_GGML_SOURCE}/include ${TREFOIL_GGML_SOURCE}/src)
target_compile_definitions(ggml-trefoil PRIVATE GGML_BACKEND_DL GGML_BACKEND_SHARED GGML_SHARED)
target_link_libraries(ggml-trefoil PRIVATE trefoil::trefoil Threads::Threads)
target_link_options(ggml-trefoil PRIVATE LINKER:--exclude-libs,ALL)
