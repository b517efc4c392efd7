# Compiles upstream's Python wrapper, and links it against the core.

set(here "${CMAKE_CURRENT_LIST_DIR}")
find_package(tensorflow-lite CONFIG REQUIRED)
add_library(${module} MODULE "${here}/wrapper.cc" "${python}/interpreter_wrapper/interpreter_wrapper_pybind11.cc")
# A bare .so, as in the official wheel: distributions disagree on the long suffix for 32-bit ARM.
set_target_properties(${module} PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET hidden)
target_include_directories(${module} PRIVATE
  ${WHEELFORGE_PYTHON_INCLUDE_DIRS} "${WHEELFORGE_NUMPY_INCLUDE_DIR}" "${WHEELFORGE_SOURCES}/pybind11/pybind11/include"
  "${WHEELFORGE_SOURCES}/tensorflow" "${here}/fallback"
)
target_compile_definitions(${module} PRIVATE
  # With NumPy 2's headers, this gives a module for NumPy 1 and 2.
  NPY_TARGET_VERSION=NPY_1_19_API_VERSION
  # This module has a C++ runtime of its own, so it must share no pybind11 state with other modules.
  PYBIND11_COMPILER_TYPE="${package}"
)
# Only glue is compiled here. -Os is pybind11's own choice for it.
target_compile_options(${module} PRIVATE -w -Os)
target_link_libraries(${module} PRIVATE tensorflow-lite::tensorflow-lite)
target_link_options(${module} PRIVATE "LINKER:--version-script=${here}/exports.lds")
install(TARGETS ${module} DESTINATION ${package})

if(TARGET tensorflow-lite::tensorflowlite_flex)
  if(flex_name) # a process loads just one library of a name, so each package's has its own
    get_target_property(original tensorflow-lite::tensorflowlite_flex IMPORTED_LOCATION)
    set(renamed "${CMAKE_CURRENT_BINARY_DIR}/${flex_name}")
    execute_process(COMMAND "${Python_EXECUTABLE}" "${here}/rename.py" "${original}" "${renamed}" COMMAND_ERROR_IS_FATAL ANY)
    set_target_properties(tensorflow-lite::tensorflowlite_flex PROPERTIES IMPORTED_LOCATION "${renamed}" IMPORTED_SONAME ${flex_name})
  endif()
  set_target_properties(${module} PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
  install(IMPORTED_RUNTIME_ARTIFACTS tensorflow-lite::tensorflowlite_flex DESTINATION ${package})
endif()
