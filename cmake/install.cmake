# The install rules and the CPack archive. Every installed file is relocatable.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir "${CMAKE_INSTALL_DATADIR}/cmake/constgrad")
install(DIRECTORY include/constgrad TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(TARGETS constgrad constgrad_precompiled EXPORT constgrad-targets INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(EXPORT constgrad-targets NAMESPACE constgrad:: DESTINATION "${package_dir}")

# Every release keeps the programs of earlier ones working, so it answers a request for any of them.
write_basic_package_version_file(constgrad-config-version.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES cmake/constgrad-config.cmake cmake/constgrad-dependencies.cmake
              "${PROJECT_BINARY_DIR}/constgrad-config-version.cmake"
        DESTINATION "${package_dir}")

file(RELATIVE_PATH pkgconfig_to_include "${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/constgrad.pc.in constgrad.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/constgrad.pc" DESTINATION "${CMAKE_INSTALL_DATADIR}/pkgconfig")

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME "constgrad-${PROJECT_VERSION}")
  set(CPACK_PACKAGE_VENDOR "The constgrad authors")
  set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES "/[.]git/" "^${PROJECT_SOURCE_DIR}/build/")
  set(CPACK_VERBATIM_VARIABLES ON)
  include(CPack)
endif()
