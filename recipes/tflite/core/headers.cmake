# Installs the headers of the code that is in the libraries, and all that those include.

function(install_headers folder destination)
  install(DIRECTORY "${folder}/" DESTINATION "include/${destination}" FILES_MATCHING PATTERN "*.h" ${ARGN})
endfunction()

get_target_property(files tensorflow-lite SOURCES)
file(GLOB more
  "${lite}/async/*.h" "${lite}/async/c/*.h" "${lite}/async/interop/c/*.h" "${lite}/core/async/interop/*.h"
  "${lite}/core/async/interop/c/*.h" "${lite}/profiling/telemetry/*.h" "${lite}/profiling/telemetry/c/*.h"
  "${lite}/schema/schema_utils.h" "${lite}/kernels/internal/utils/*.h"
)
list(APPEND files ${more})
list(FILTER files INCLUDE REGEX "\\.h$")
foreach(file IN LISTS files)
  cmake_path(RELATIVE_PATH file BASE_DIRECTORY "${tensorflow}" OUTPUT_VARIABLE name)
  cmake_path(GET name PARENT_PATH folder)
  install(FILES "${file}" DESTINATION "include/${folder}")
endforeach()
install(FILES "${tensorflow}/tensorflow/core/public/version.h" DESTINATION include/tensorflow/core/public)
install_headers("${WHEELFORGE_SOURCES}/flatbuffers/include/flatbuffers" flatbuffers)

# Only the kernels' inner headers need these. They are apart, so that a user's own copies can come first.
install(DIRECTORY "${tensorflow}/third_party/eigen3/" DESTINATION include/third_party/eigen3 REGEX "BUILD|bzl" EXCLUDE)
install(DIRECTORY "${WHEELFORGE_SOURCES}/eigen/Eigen" DESTINATION include/third_party)
install(DIRECTORY "${WHEELFORGE_SOURCES}/eigen/unsupported/Eigen" DESTINATION include/third_party/unsupported)
install_headers("${WHEELFORGE_SOURCES}/ruy/ruy" third_party/ruy)
foreach(folder fixedpoint internal profiling public)
  install_headers("${WHEELFORGE_SOURCES}/gemmlowp/${folder}" third_party/${folder})
endforeach()
if(WHEELFORGE_ARCH STREQUAL "x86_64")
  install(FILES "${WHEELFORGE_SOURCES}/neon2sse/NEON_2_SSE.h" DESTINATION include/third_party)
endif()
