# Wraps upstream's own CMake project, and installs the archive and what the Python binding links.
cmake_minimum_required(VERSION 3.28)
project(onnxruntime_core LANGUAGES C CXX ASM)

set(ort "${WHEELFORGE_SOURCES}/onnxruntime")
file(STRINGS "${ort}/VERSION_NUMBER" ort_version)
# Warnings in upstream's code are nothing that a user of this recipe can act on.
add_compile_options(-w)
# Found later, it gives some targets -pthread, and they could not share a precompiled header.
find_package(Threads REQUIRED)

include(dependencies.cmake)
include(upstream.cmake)
if(WHEELFORGE_KEPT)
  include(trim.cmake)
endif()
# Which headers can be shared, and which files clash in a batch, is known for one release.
if(ort_version MATCHES "^1[.]21[.]")
  set(in_batches ON)
  include(speed.cmake)
endif()
include(package.cmake)
include(binding.cmake)
