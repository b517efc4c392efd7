# Installs the archive's contents.

if(EXISTS "${bazel_bin}")
  include("${CMAKE_CURRENT_LIST_DIR}/from_bazel.cmake")
else()
  include("${CMAKE_CURRENT_LIST_DIR}/libraries.cmake")
endif()
include("${CMAKE_CURRENT_LIST_DIR}/headers.cmake")

include(CMakePackageConfigHelpers)
write_basic_package_version_file(tensorflow-liteConfigVersion.cmake VERSION ${WHEELFORGE_VERSION} COMPATIBILITY SameMajorVersion)
list(JOIN public_options " " public_flags)
configure_file("${CMAKE_CURRENT_LIST_DIR}/tensorflow-liteConfig.cmake.in" tensorflow-liteConfig.cmake @ONLY)
install(
  FILES "${CMAKE_CURRENT_BINARY_DIR}/tensorflow-liteConfig.cmake" "${CMAKE_CURRENT_BINARY_DIR}/tensorflow-liteConfigVersion.cmake"
  DESTINATION lib/cmake/tensorflow-lite
)
foreach(library tensorflowlite tensorflowlite_c)
  configure_file("${CMAKE_CURRENT_LIST_DIR}/library.pc.in" ${library}.pc @ONLY)
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/${library}.pc" DESTINATION lib/pkgconfig)
endforeach()
