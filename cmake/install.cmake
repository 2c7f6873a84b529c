# Installs the library and its headers, and exports `sprat::sprat` for find_package.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)
set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/sprat")

install(TARGETS sprat EXPORT sprat-targets INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY include/sprat TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT sprat-targets NAMESPACE sprat:: DESTINATION "${package_dir}")

configure_package_config_file(cmake/sprat-config.cmake.in sprat-config.cmake
                              INSTALL_DESTINATION "${package_dir}")
write_basic_package_version_file(sprat-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/sprat-config.cmake"
              "${PROJECT_BINARY_DIR}/sprat-config-version.cmake" DESTINATION "${package_dir}")
