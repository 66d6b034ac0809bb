include(CMakePackageConfigHelpers)

set(config_dir ${CMAKE_INSTALL_DATADIR}/cmake/reprosum)
# Every release keeps the interface of the ones before it.
write_basic_package_version_file(${PROJECT_BINARY_DIR}/reprosumConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)

install(DIRECTORY include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/reprosum)
install(TARGETS reprosum EXPORT reprosumTargets)
install(EXPORT reprosumTargets NAMESPACE reprosum:: DESTINATION ${config_dir})
install(FILES cmake/reprosumConfig.cmake ${PROJECT_BINARY_DIR}/reprosumConfigVersion.cmake
  DESTINATION ${config_dir})
