# How all of TensorFlow's files are compiled. `generated` is the folder of the headers that protoc wrote.

set(CMAKE_CXX_STANDARD 17)
set(tensorflow "${WHEELFORGE_SOURCES}/tensorflow")
set(flex_common "${CMAKE_CURRENT_LIST_DIR}")

add_compile_options(-w -fvisibility=hidden -fno-asynchronous-unwind-tables -fno-unwind-tables)
if(WHEELFORGE_ARCH STREQUAL "armhf")
  add_compile_options(-mthumb) # as Debian does; a quarter smaller
endif()

set(tensorflow_includes tensorflow abseil farmhash/src flatbuffers/include protobuf/src re2 zlib)
set(tensorflow_definitions
  IS_MOBILE_PLATFORM TF_LEAN_BINARY TENSORFLOW_MONOLITHIC_BUILD
  SUPPORT_SELECTIVE_REGISTRATION # without it, a mobile build has only three types
  EIGEN_AVOID_STL_ARRAY EIGEN_MAX_ALIGN_BYTES=64 EIGEN_MPL2_ONLY EIGEN_NEON_GEBP_NR=4
)
if(WHEELFORGE_VERSION VERSION_LESS 2.15)
  list(APPEND tensorflow_includes tensorflow-eigen tensorflow-eigen/external/ml_dtypes double-conversion nsync/public)
  list(APPEND tensorflow_definitions WHEELFORGE_NO_BFLOAT16)
else()
  set(xla tensorflow/third_party/xla)
  list(APPEND tensorflow_includes ${xla} ${xla}/third_party/tsl eigen ml_dtypes protobuf/third_party/utf8_range)
  string(REGEX MATCH "^([0-9]+)[.]([0-9]+)[.]([0-9]+)" _ "${WHEELFORGE_VERSION}")
  list(APPEND tensorflow_definitions
    TF_MAJOR_VERSION=${CMAKE_MATCH_1} TF_MINOR_VERSION=${CMAKE_MATCH_2} TF_PATCH_VERSION=${CMAKE_MATCH_3} TF_VERSION_SUFFIX=
  )
endif()
list(TRANSFORM tensorflow_includes PREPEND "${WHEELFORGE_SOURCES}/")
list(APPEND tensorflow_includes "${generated}")

include("${WHEELFORGE_HELPERS}")
wheelforge_quote_commands()
function(compile_as_tensorflow target level header)
  target_include_directories(${target} PRIVATE ${tensorflow_includes})
  target_compile_definitions(${target} PRIVATE ${tensorflow_definitions})
  target_compile_options(${target} PRIVATE
    ${level} -fno-exceptions -ftemplate-depth=900 -Wno-c++11-narrowing -Wno-missing-template-arg-list-after-template-kw
  )
  wheelforge_precompile("${header}" ${target})
endfunction()
