# Sets `dependencies` to the libraries that the runtime and most kernels link.

set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(ABSL_PROPAGATE_CXX_STD ON CACHE BOOL "")
set(ABSL_ENABLE_INSTALL ON CACHE BOOL "") # re2 exports a target that names abseil's
set(NSYNC_ENABLE_TESTS OFF CACHE BOOL "")
foreach(name abseil nsync re2)
  add_subdirectory("${WHEELFORGE_SOURCES}/${name}" ${name} EXCLUDE_FROM_ALL)
endforeach()
wheelforge_add_protobuf()
wheelforge_precompile("<absl/container/flat_hash_map.h>;<absl/log/absl_log.h>;<absl/strings/str_format.h>" re2)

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
