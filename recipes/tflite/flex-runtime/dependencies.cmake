# Sets `dependencies` to the libraries that the runtime and most kernels link.

set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(ABSL_PROPAGATE_CXX_STD ON CACHE BOOL "")
set(ABSL_ENABLE_INSTALL ON CACHE BOOL "") # re2 exports a target that names abseil's
set(NSYNC_ENABLE_TESTS OFF CACHE BOOL "")
foreach(option BUILD_TESTS BUILD_PROTOC_BINARIES INSTALL WITH_ZLIB)
  set(protobuf_${option} OFF CACHE BOOL "")
endforeach()
foreach(name abseil nsync protobuf re2)
  add_subdirectory("${WHEELFORGE_SOURCES}/${name}" ${name} EXCLUDE_FROM_ALL)
endforeach()

# protobuf reads operators' attributes, once. Its JSON and time helpers are never linked.
get_target_property(files libprotobuf SOURCES)
list(FILTER files EXCLUDE REGEX "/util/(internal/|json|time|type_resolver|field_mask|delimited)|/compiler/|/(api|type|struct|field_mask|source_context|empty|timestamp)[.]pb[.]cc")
set_property(TARGET libprotobuf PROPERTY SOURCES ${files})
target_compile_options(libprotobuf PRIVATE -Os "SHELL:-Xclang -fno-pch-timestamp")
target_precompile_headers(libprotobuf PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}/message_headers.h")
target_compile_options(re2 PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
target_precompile_headers(re2 PRIVATE <absl/container/flat_hash_map.h> <absl/log/absl_log.h> <absl/strings/str_format.h>)

# These have no CMake project, or one that writes into its sources.
file(GLOB files
  "${WHEELFORGE_SOURCES}/double-conversion/double-conversion/*.cc" "${WHEELFORGE_SOURCES}/farmhash/src/farmhash.cc"
  "${WHEELFORGE_SOURCES}/zlib/*.c"
)
list(FILTER files EXCLUDE REGEX "/gz[a-z]+[.]c$")
add_library(small_libraries STATIC ${files})

set(dependencies
  absl::btree absl::cord absl::flat_hash_map absl::flat_hash_set absl::statusor absl::str_format absl::synchronization
  libprotobuf nsync_cpp re2 small_libraries
)
