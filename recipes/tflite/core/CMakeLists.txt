# Links what the `lite` part compiled, or takes Bazel's outputs, and installs what goes into the archive.
cmake_minimum_required(VERSION 3.28)
project(tflite LANGUAGES C CXX)

set(tensorflow "${WHEELFORGE_SOURCES}/tensorflow")
set(lite "${tensorflow}/tensorflow/lite")
set(compiled "${WHEELFORGE_SOURCES}/lite")
if(NOT EXISTS "${compiled}")
  set(compiled "${WHEELFORGE_SOURCES}/bazel-bin")
endif()
file(STRINGS "${compiled}/wheelforge/headers.txt" public_headers)
file(STRINGS "${compiled}/wheelforge/options.txt" public_options)

if(EXISTS "${compiled}/lib")
  include(libraries.cmake)
else()
  install(PROGRAMS "${compiled}/tensorflow/lite/libtensorflowlite.so" TYPE LIB)
  install(PROGRAMS "${compiled}/tensorflow/lite/c/libtensorflowlite_c.so" TYPE LIB)
endif()
include(headers.cmake)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(tensorflow-liteConfigVersion.cmake VERSION ${WHEELFORGE_VERSION} COMPATIBILITY SameMajorVersion)
list(TRANSFORM needed PREPEND -l OUTPUT_VARIABLE needed_flags)
list(JOIN public_options " " public_flags)
configure_file(tensorflow-liteConfig.cmake.in tensorflow-liteConfig.cmake @ONLY)
install(
  FILES "${CMAKE_CURRENT_BINARY_DIR}/tensorflow-liteConfig.cmake" "${CMAKE_CURRENT_BINARY_DIR}/tensorflow-liteConfigVersion.cmake"
  DESTINATION lib/cmake/tensorflow-lite
)
foreach(library tensorflowlite tensorflowlite_c)
  configure_file(library.pc.in ${library}.pc @ONLY)
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/${library}.pc" DESTINATION lib/pkgconfig)
endforeach()
