# The library, its headers, a CMake package and a pkg-config file. All of them can be moved together.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/trefoil)
install(TARGETS trefoil EXPORT trefoil-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/core/include/trefoil TYPE INCLUDE)
install(EXPORT trefoil-targets NAMESPACE trefoil:: DESTINATION ${package_dir})

get_target_property(backends trefoil TREFOIL_BACKENDS)
if(NOT backends)
    set(backends "")
endif()
if(vulkan IN_LIST backends AND TREFOIL_COMPILERS)
    list(JOIN shaderc_modules ", " pkg_config_needs)
    string(REPLACE ">=" " >= " pkg_config_needs "${pkg_config_needs}")
endif()
configure_file(${CMAKE_CURRENT_LIST_DIR}/trefoil-config.cmake.in trefoil-config.cmake @ONLY)
write_basic_package_version_file(trefoil-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/trefoil-config.cmake ${PROJECT_BINARY_DIR}/trefoil-config-version.cmake
    DESTINATION ${package_dir})

file(RELATIVE_PATH headers_from_library ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(TRANSFORM CMAKE_DL_LIBS PREPEND -l OUTPUT_VARIABLE dl_flags)
configure_file(${CMAKE_CURRENT_LIST_DIR}/trefoil.pc.in trefoil.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/trefoil.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR TGZ)
    include(CPack)
endif()
