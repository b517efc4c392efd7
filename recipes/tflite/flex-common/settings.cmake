# How all of TensorFlow's files are compiled. `generated` is the folder of the headers that protoc wrote.

set(CMAKE_CXX_STANDARD 17)
set(tensorflow "${WHEELFORGE_SOURCES}/tensorflow")
set(flex_common "${CMAKE_CURRENT_LIST_DIR}")

add_compile_options(-w -fvisibility=hidden -fno-asynchronous-unwind-tables -fno-unwind-tables)
if(WHEELFORGE_ARCH STREQUAL "armhf")
  add_compile_options(-mthumb) # as Debian does; a quarter smaller
endif()

set(tensorflow_includes
  tensorflow tensorflow-eigen tensorflow-eigen/external/ml_dtypes abseil double-conversion farmhash/src
  flatbuffers/include nsync/public protobuf/src re2 zlib
)
list(TRANSFORM tensorflow_includes PREPEND "${WHEELFORGE_SOURCES}/")
list(APPEND tensorflow_includes "${generated}")
set(tensorflow_definitions
  IS_MOBILE_PLATFORM TF_LEAN_BINARY TENSORFLOW_MONOLITHIC_BUILD
  SUPPORT_SELECTIVE_REGISTRATION # without it, a mobile build has only three types
  EIGEN_AVOID_STL_ARRAY EIGEN_MAX_ALIGN_BYTES=64 EIGEN_MPL2_ONLY EIGEN_NEON_GEBP_NR=4
)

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
