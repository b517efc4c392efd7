# Adds upstream's project, with its dependencies taken from the pinned sources.

include("${WHEELFORGE_HELPERS}")
foreach(name cpuinfo farmhash fft2d flatbuffers gemmlowp neon2sse ruy xnnpack)
  wheelforge_take(${name})
endforeach()
set(FP16_SOURCE_DIR "${WHEELFORGE_SOURCES}/fp16")
set(FXDIV_SOURCE_DIR "${WHEELFORGE_SOURCES}/fxdiv")
set(PTHREADPOOL_SOURCE_DIR "${WHEELFORGE_SOURCES}/pthreadpool")

# Upstream leaves a dependency alone when its target exists. Its module for Eigen would write into
# the sources, and no file of TFLite includes ml_dtypes.
add_library(eigen INTERFACE)
add_library(Eigen3::Eigen ALIAS eigen)
target_include_directories(eigen INTERFACE "${WHEELFORGE_SOURCES}/eigen")
target_compile_definitions(eigen INTERFACE EIGEN_MPL2_ONLY)
add_library(ml_dtypes INTERFACE)
# Only a few files use abseil. They are left out below, as they are from Bazel's libtensorflowlite.so.
foreach(name base flags hash status strings synchronization variant)
  add_library(absl_${name} INTERFACE)
  add_library(absl::${name} ALIAS absl_${name})
endforeach()

if(WHEELFORGE_ARCH MATCHES "^(aarch64|armhf)$")
  set(TFLITE_ENABLE_RUY ON CACHE BOOL "")
endif()

add_subdirectory("${lite}" lite EXCLUDE_FROM_ALL)

get_target_property(sources tensorflow-lite SOURCES)
list(FILTER sources EXCLUDE REGEX "/core/acceleration/configuration/|/core/tools/verifier[.]")
set_property(TARGET tensorflow-lite PROPERTY SOURCES ${sources})

# These are Bazel's defaults, which upstream's CMake files lack. Without the definitions, quantized
# models would not use XNNPACK, as they do not in the official x86-64 wheel.
target_compile_definitions(tensorflow-lite PRIVATE XNNPACK_DELEGATE_ENABLE_QS8=1 XNNPACK_DELEGATE_ENABLE_QU8=1)
target_compile_options(tensorflow-lite PRIVATE -fno-exceptions)
