# Wraps upstream's own CMake project.
cmake_minimum_required(VERSION 3.28)
project(armnn_core LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 17)
# Warnings in upstream's code are nothing that a user of this recipe can act on.
add_compile_options(-w)
include("${WHEELFORGE_HELPERS}")

include(dependencies.cmake)
include(upstream.cmake)
# Which files clash in a batch is known for one release. The benchmark's baseline is GCC.
if(WHEELFORGE_VERSION MATCHES "^33[.]0[.]" AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  include(speed.cmake)
endif()
include(package.cmake)
