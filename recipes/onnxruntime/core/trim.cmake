# Swaps upstream's lists of kernels for shorter ones. The linker drops the kernels that nothing then names.
# No flag changes, so ccache has every other file from a whole build.

set(trimmed "${CMAKE_BINARY_DIR}/trimmed")
execute_process(
  COMMAND "${Python_EXECUTABLE}" "${WHEELFORGE_RECIPE}/operators/trim.py" "${WHEELFORGE_KEPT}" "${ort}" "${trimmed}"
  COMMAND_ERROR_IS_FATAL ANY
)
get_target_property(sources onnxruntime_providers SOURCES)
file(GLOB lists RELATIVE "${trimmed}" "${trimmed}/*.cc")
foreach(name IN LISTS lists)
  list(TRANSFORM sources REPLACE "^.*/${name}$" "${trimmed}/${name}")
endforeach()
set_property(TARGET onnxruntime_providers PROPERTY SOURCES ${sources})
