# Adds upstream's project, with its dependencies taken from the pinned sources.

include("${WHEELFORGE_HELPERS}")
wheelforge_quote_commands()
# Left unset, this makes upstream download another TensorFlow.
set(TENSORFLOW_SOURCE_DIR "${tensorflow}" CACHE PATH "")
foreach(name cpuinfo farmhash fft2d flatbuffers gemmlowp neon2sse ruy xnnpack)
  wheelforge_take(${name})
endforeach()
wheelforge_take(fp16_headers fp16)
# These are downloaded without FetchContent.
foreach(name fp16 fxdiv kleidiai pthreadpool)
  string(TOUPPER ${name} upper)
  set(${upper}_SOURCE_DIR "${WHEELFORGE_SOURCES}/${name}")
endforeach()

# Upstream leaves a dependency alone when its target exists. Its module for Eigen would write into
# the sources, and no file of TFLite includes ml_dtypes.
add_library(eigen INTERFACE)
add_library(Eigen3::Eigen ALIAS eigen)
target_include_directories(eigen INTERFACE "${WHEELFORGE_SOURCES}/eigen")
target_compile_definitions(eigen INTERFACE EIGEN_MPL2_ONLY)
add_library(ml_dtypes INTERFACE)
# Those of abseil are empty too: speed.cmake compiles the little of it that is called.
foreach(name base flags hash span status strings synchronization variant)
  add_library(absl_${name} INTERFACE)
  add_library(absl::${name} ALIAS absl_${name})
endforeach()

if(WHEELFORGE_TOOL_FLATC)
  set(TFLITE_HOST_TOOLS_DIR "${CMAKE_CURRENT_BINARY_DIR}" CACHE PATH "")
  set(FLATC_BIN "${WHEELFORGE_TOOL_FLATC}" CACHE FILEPATH "")
endif()
if(WHEELFORGE_ARCH MATCHES "^(aarch64|armhf)$")
  set(TFLITE_ENABLE_RUY ON CACHE BOOL "")
endif()

# Only upstream's benchmark and example need protobuf, but no option leaves their folders out.
# CMake keeps a replaced command under its name with a leading underscore.
macro(add_subdirectory folder)
  if(NOT "${folder}" MATCHES "/(core/example|examples/label_image|profiling/proto|tools/benchmark(/proto)?)$")
    _add_subdirectory(${ARGV})
  endif()
endmacro()
add_subdirectory("${lite}" lite EXCLUDE_FROM_ALL)

# Bazel's libtensorflowlite.so has none of these files either. Without them, little of abseil is used.
get_target_property(sources tensorflow-lite SOURCES)
list(FILTER sources EXCLUDE REGEX
  "/core/acceleration/configuration/|/core/(tools/verifier|model_building)[.]|/mlir/lite/core/api/flatbuffer_conversions[.]"
)
set_property(TARGET tensorflow-lite PROPERTY SOURCES ${sources})
foreach(property LINK_LIBRARIES INTERFACE_LINK_LIBRARIES)
  get_target_property(links tensorflow-lite ${property})
  list(REMOVE_ITEM links xnnpack-delegate)
  set_property(TARGET tensorflow-lite PROPERTY ${property} ${links})
endforeach()

if(TARGET xnnpack-delegate) # from 2.18; its files join the others, and share their precompiled header
  get_target_property(sources xnnpack-delegate SOURCES)
  list(FILTER sources INCLUDE REGEX "([.]cc|/xnnpack_delegate[.]h)$")
  target_sources(tensorflow-lite PRIVATE ${sources})
  # The pinned flatc is older than the FlatBuffers beside it. What it writes fits, but for a check of the version.
  set(schema tensorflow/lite/delegates/xnnpack/weight_cache_schema)
  set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
  execute_process(
    COMMAND "${FLATC_BIN}" -c --gen-mutable --gen-object-api -o "${generated}" "${tensorflow}/${schema}.fbs"
    COMMAND_ERROR_IS_FATAL ANY
  )
  file(READ "${generated}/weight_cache_schema_generated.h" text)
  string(REGEX REPLACE "static_assert\\(FLATBUFFERS_VERSION[^;]*;" "" text "${text}")
  file(WRITE "${generated}/${schema}_generated.h" "${text}")
  target_include_directories(tensorflow-lite PRIVATE "${generated}")
endif()

# These are Bazel's defaults, which upstream's CMake files lack. Without the definitions, 2.14 would not hand
# quantized operators to XNNPACK.
set_property(TARGET tensorflow-lite PROPERTY CXX_STANDARD 17)
target_compile_definitions(tensorflow-lite PRIVATE XNNPACK_DELEGATE_ENABLE_QS8=1 XNNPACK_DELEGATE_ENABLE_QU8=1)
target_compile_options(tensorflow-lite PRIVATE -fno-exceptions)

# From 2.20 the headers take the version from the build, so the archive's users need it too.
# Upstream's own definitions say 2.19.0 in later trees.
if(WHEELFORGE_VERSION VERSION_GREATER_EQUAL 2.20)
  get_property(definitions TARGET tensorflow-lite PROPERTY COMPILE_DEFINITIONS)
  list(FILTER definitions EXCLUDE REGEX "^TF_.*VERSION")
  set_property(TARGET tensorflow-lite PROPERTY COMPILE_DEFINITIONS ${definitions})
  string(REGEX MATCH "^([0-9]+)[.]([0-9]+)[.]([0-9]+)" _ "${WHEELFORGE_VERSION}")
  target_compile_options(tensorflow-lite PUBLIC
    -DTF_MAJOR_VERSION=${CMAKE_MATCH_1} -DTF_MINOR_VERSION=${CMAKE_MATCH_2} -DTF_PATCH_VERSION=${CMAKE_MATCH_3}
    -DTF_VERSION_SUFFIX=
  )
endif()
