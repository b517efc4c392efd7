# Compiles the chosen operators, and links them with flex-runtime into libtensorflowlite_flex.so.

set(runtime "${WHEELFORGE_SOURCES}/flex-runtime")
set(generated "${runtime}/include")
include("${WHEELFORGE_RECIPE}/flex-common/settings.cmake")

execute_process(
  COMMAND "${CMAKE_COMMAND}" -E env "PYTHONPATH=${WHEELFORGE_RECIPE}/operators"
    "${Python_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/choose.py" "${runtime}/index.json" "${CMAKE_CURRENT_BINARY_DIR}"
    ${WHEELFORGE_KEPT}
  WORKING_DIRECTORY "${tensorflow}"
  COMMAND_ERROR_IS_FATAL ANY
)
foreach(name wrappers included)
  file(STRINGS "${CMAKE_CURRENT_BINARY_DIR}/${name}.txt" ${name})
endforeach()
list(TRANSFORM wrappers PREPEND "${CMAKE_CURRENT_BINARY_DIR}/")

add_library(tensorflowlite_flex SHARED list_kernels.cc ${wrappers})
compile_as_tensorflow(tensorflowlite_flex -O2 "${CMAKE_CURRENT_SOURCE_DIR}/common_headers.h")
include(libraries.cmake)
target_link_libraries(tensorflowlite_flex PRIVATE
  "$<LINK_LIBRARY:WHOLE_ARCHIVE,${runtime}/lib/libruntime.a>" "${runtime}/lib/libdependencies.a"
  "${original}" "${dependencies}" dl pthread
)
target_link_options(tensorflowlite_flex PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.lds" LINKER:--no-undefined LINKER:--icf=all LINKER:-O2
)
# x86-64's wheel is the largest, and zips smaller with similar functions side by side.
if(WHEELFORGE_ARCH STREQUAL x86_64)
  target_link_options(tensorflowlite_flex PRIVATE LINKER:--bp-compression-sort=function)
endif()
install(TARGETS tensorflowlite_flex)
