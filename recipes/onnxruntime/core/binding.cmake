# Installs, outside the archive, what bind/ needs to build upstream's Python module: the static libraries,
# the generated files, and the module's settings as upstream made them.

install(
  DIRECTORY "${CMAKE_BINARY_DIR}/" DESTINATION private/build
  FILES_MATCHING PATTERN "*.a" PATTERN "*.h" PATTERN _pybind_state.py PATTERN CMakeFiles EXCLUDE
)

get_directory_property(flags DIRECTORY "${ort}/cmake" DEFINITION CMAKE_CXX_FLAGS)
string(REGEX MATCHALL " -D[A-Z_]+( |$)" flags " ${flags}")
list(TRANSFORM flags STRIP)
get_directory_property(scripts DIRECTORY "${ort}/cmake" DEFINITION onnxruntime_mobile_util_srcs)
file(GENERATE OUTPUT module.cmake CONTENT "
set(core_sources [==[${WHEELFORGE_SOURCES}]==])
set(core_build [==[${CMAKE_BINARY_DIR}]==])
set(module_sources [==[$<TARGET_PROPERTY:SOURCES>]==])
set(module_includes [==[$<TARGET_PROPERTY:INCLUDE_DIRECTORIES>]==])
set(module_definitions [==[$<TARGET_PROPERTY:COMPILE_DEFINITIONS>;${flags}]==])
set(module_in_batches ${in_batches})
set(module_scripts [==[${scripts}]==])
" TARGET onnxruntime_pybind11_state)
install(FILES "${CMAKE_BINARY_DIR}/module.cmake" DESTINATION private)
