# Adds upstream's project, with its dependencies taken from the pinned sources.

# Left unset, this makes 2.21 download another TensorFlow.
set(TENSORFLOW_SOURCE_DIR "${tensorflow}" CACHE PATH "")
include("${WHEELFORGE_HELPERS}")
foreach(name cpuinfo farmhash fft2d flatbuffers gemmlowp ml_dtypes neon2sse ruy xnnpack)
  wheelforge_take(${name})
endforeach()
wheelforge_take(abseil-cpp abseil)
wheelforge_take(fp16_headers fp16)
# These are downloaded without FetchContent.
foreach(name fp16 fxdiv kleidiai psimd pthreadpool)
  string(TOUPPER ${name} upper)
  set(${upper}_SOURCE_DIR "${WHEELFORGE_SOURCES}/${name}")
endforeach()

# Upstream's module for Eigen would write into the sources. It does nothing when the target exists.
add_library(eigen INTERFACE)
add_library(Eigen3::Eigen ALIAS eigen)
target_include_directories(eigen INTERFACE "${WHEELFORGE_SOURCES}/eigen")
target_compile_definitions(eigen INTERFACE EIGEN_MPL2_ONLY)

# Only upstream's benchmark and example need protobuf, but no option leaves their folders out.
# CMake keeps a replaced command under its name with a leading underscore.
macro(add_subdirectory folder)
  if(NOT "${folder}" MATCHES "/(core/example|examples/label_image|profiling/proto|tools/benchmark(/proto)?)$")
    _add_subdirectory(${ARGV})
  endif()
endmacro()

if(WHEELFORGE_ARCH MATCHES "^(aarch64|armhf)$")
  set(TFLITE_ENABLE_RUY ON CACHE BOOL "")
endif()

add_subdirectory("${lite}" lite EXCLUDE_FROM_ALL)

# Upstream's list names only part of the abseil that TFLite and the Python wrapper may call.
target_link_libraries(tensorflow-lite PUBLIC absl::check absl::log absl::str_format)

# The delegate is a library of its own. Its header belongs in the archive, and without the
# definitions, which upstream may give only to the main library, quantized models would not use it.
target_sources(tensorflow-lite PRIVATE "${lite}/delegates/xnnpack/xnnpack_delegate.h")
target_compile_definitions(xnnpack-delegate PRIVATE XNNPACK_DELEGATE_ENABLE_QS8 XNNPACK_DELEGATE_ENABLE_QU8)

# From 2.20 the headers take the version from the build, so the archive's users need it too.
# Upstream's own definitions say 2.19.0 in later trees.
if(WHEELFORGE_VERSION VERSION_GREATER_EQUAL 2.20)
  get_property(definitions TARGET tensorflow-lite PROPERTY COMPILE_DEFINITIONS)
  list(FILTER definitions EXCLUDE REGEX "^TF_.*VERSION")
  set_property(TARGET tensorflow-lite PROPERTY COMPILE_DEFINITIONS ${definitions})
  string(REGEX MATCH "^([0-9]+)[.]([0-9]+)[.]([0-9]+)" _ "${WHEELFORGE_VERSION}")
  foreach(library tensorflow-lite xnnpack-delegate)
    target_compile_options(${library} PUBLIC
      -DTF_MAJOR_VERSION=${CMAKE_MATCH_1} -DTF_MINOR_VERSION=${CMAKE_MATCH_2} -DTF_PATCH_VERSION=${CMAKE_MATCH_3}
      -DTF_VERSION_SUFFIX=
    )
  endforeach()
endif()
