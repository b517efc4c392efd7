# Sets `dependencies` to the libraries that the runtime and most kernels link.

set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# A library of the files in a source that match the patterns after `unused`, compiled in batches.
function(add_batched name unused)
  set(source "${WHEELFORGE_SOURCES}/${name}")
  list(TRANSFORM ARGN PREPEND "${source}/")
  file(GLOB_RECURSE files RELATIVE "${source}" ${ARGN})
  list(FILTER files EXCLUDE REGEX "test|bench|fuzz|mock|matchers|win32|_win[.]|${unused}")
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}/Unity")
  execute_process(
    COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/batches.py" "${folder}" ${files}
    WORKING_DIRECTORY "${source}"
    COMMAND_ERROR_IS_FATAL ANY
  )
  file(GLOB batches "${folder}/*.cc")
  add_library(${name} STATIC ${batches})
  target_include_directories(${name} PRIVATE "${source}" ${tensorflow_includes})
endfunction()

add_batched(abseil "/flags/|/profiling/hashtable|profile_builder|gentables|print_hash|log/flags|failure_signal" absl/*.cc)
add_batched(re2 "pcre|filtered|prefilter|/set[.]" re2/*.cc util/*.cc)
set(dependencies abseil re2 small_libraries)

# These have no CMake project, or one that writes into its sources.
file(GLOB files
  "${WHEELFORGE_SOURCES}/double-conversion/double-conversion/*.cc" "${WHEELFORGE_SOURCES}/farmhash/src/farmhash.cc"
  "${WHEELFORGE_SOURCES}/protobuf/third_party/utf8_range/utf8_range.c" "${WHEELFORGE_SOURCES}/zlib/*.c"
)
list(FILTER files EXCLUDE REGEX "/gz[a-z]+[.]c$")
add_library(small_libraries STATIC ${files})

if(WHEELFORGE_VERSION VERSION_LESS 2.15)
  set(NSYNC_ENABLE_TESTS OFF CACHE BOOL "")
  add_subdirectory("${WHEELFORGE_SOURCES}/nsync" nsync EXCLUDE_FROM_ALL)
  wheelforge_add_protobuf()
  list(APPEND dependencies libprotobuf nsync_cpp)
else()
  add_batched(protobuf "/(compiler|json)/|(mask|resolver|time)_util|gzip|lazy_field|map_probe" src/google/*.cc)
  target_compile_options(protobuf PRIVATE -Os)
  list(APPEND dependencies protobuf)
endif()
