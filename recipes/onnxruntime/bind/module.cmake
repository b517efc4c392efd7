# Compiles upstream's Python module, and links it against the core's static libraries.

set(ort "${WHEELFORGE_SOURCES}/onnxruntime")
set(core "${CMAKE_PREFIX_PATH}")
include("${core}/private/module.cmake")
foreach(name module_sources module_includes module_scripts)
  string(REPLACE "${core_sources}" "${WHEELFORGE_SOURCES}" ${name} "${${name}}")
  string(REPLACE "${core_build}" "${core}/private/build" ${name} "${${name}}")
endforeach()
list(FILTER module_sources INCLUDE REGEX "[.]cc$")

set(module onnxruntime_pybind11_state)
add_library(${module} MODULE ${module_sources})
# A bare .so: distributions disagree on the long suffix for 32-bit ARM.
set_target_properties(${module} PROPERTIES PREFIX "" CXX_STANDARD 17 CXX_VISIBILITY_PRESET hidden INSTALL_RPATH "$ORIGIN")
target_include_directories(${module} PRIVATE
  ${module_includes} ${WHEELFORGE_PYTHON_INCLUDE_DIRS} "${WHEELFORGE_NUMPY_INCLUDE_DIR}"
  "${WHEELFORGE_SOURCES}/pybind11/pybind11/include"
)
target_compile_definitions(${module} PRIVATE
  ${module_definitions}
  # With NumPy 2's headers, this gives a module for NumPy 1 and 2.
  NPY_TARGET_VERSION=NPY_1_19_API_VERSION
  # Other modules have another C++ runtime, so this one must share no pybind11 state with them.
  PYBIND11_COMPILER_TYPE="onnxruntime"
)
target_compile_options(${module} PRIVATE -w)

# Two halves of about the same cost. The first defines the table of NumPy functions that the second uses.
set_target_properties(${module} PROPERTIES UNITY_BUILD "${module_in_batches}" UNITY_BUILD_BATCH_SIZE 0)
list(FILTER module_sources INCLUDE REGEX "/onnxruntime_pybind_state[.]cc$")
set_source_files_properties(${module_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# lld takes each symbol from the first archive that has it. TI's provider includes core/graph/function.cc, so it must
# come before the graph library, whose copy of that file would clash with it.
file(GLOB_RECURSE providers "${core}/private/build/libonnxruntime_providers_*.a")
file(GLOB_RECURSE libraries "${core}/private/build/*.a")
list(PREPEND libraries ${providers})
list(REMOVE_DUPLICATES libraries)
target_link_libraries(${module} PRIVATE ${libraries} dl pthread rt)
target_link_options(${module} PRIVATE "LINKER:--version-script=${ort}/onnxruntime/python/version_script.lds")
install(TARGETS ${module} DESTINATION onnxruntime/capi)
