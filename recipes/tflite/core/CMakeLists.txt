# Wraps upstream's own CMake project, or takes Bazel's outputs, and installs what goes into the archive.
cmake_minimum_required(VERSION 3.28)
project(tflite LANGUAGES C CXX ASM)

set(tensorflow "${WHEELFORGE_SOURCES}/tensorflow")
set(lite "${tensorflow}/tensorflow/lite")
set(bazel_bin "${WHEELFORGE_SOURCES}/bazel-bin")

if(EXISTS "${bazel_bin}")
  include(from_bazel.cmake)
else()
  set(CMAKE_CXX_STANDARD 17)
  # Warnings in upstream's code are nothing that a user of this recipe can act on.
  add_compile_options(-w)
  include(upstream.cmake)
  include(speed.cmake)
  include(libraries.cmake)
endif()
include(headers.cmake)
include(package.cmake)
