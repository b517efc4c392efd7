# Upstream's Python wrapper, linked against the core.
cmake_minimum_required(VERSION 3.28)
project(tflite_runtime LANGUAGES CXX)
find_package(tensorflow-lite CONFIG REQUIRED)

set(python "${WHEELFORGE_SOURCES}/tensorflow/tensorflow/lite/python")
set(module _pywrap_tensorflow_interpreter_wrapper)
add_library(${module} MODULE wrapper.cc "${python}/interpreter_wrapper/interpreter_wrapper_pybind11.cc")
# A bare .so, as in the official wheel: distributions disagree on the long suffix for 32-bit ARM.
set_target_properties(${module} PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET hidden)
target_include_directories(${module} PRIVATE
  ${WHEELFORGE_PYTHON_INCLUDE_DIRS} "${WHEELFORGE_NUMPY_INCLUDE_DIR}" "${WHEELFORGE_SOURCES}/pybind11/pybind11/include"
  "${WHEELFORGE_SOURCES}/tensorflow"
)
target_compile_definitions(${module} PRIVATE
  # With NumPy 2's headers, this gives a module for NumPy 1 and 2.
  NPY_TARGET_VERSION=NPY_1_19_API_VERSION
  # This module has a C++ runtime of its own, so it must share no pybind11 state with other modules.
  PYBIND11_COMPILER_TYPE="tflite_runtime"
)
# Only glue is compiled here. -Os is pybind11's own choice for it.
target_compile_options(${module} PRIVATE -w -Os)
target_link_libraries(${module} PRIVATE tensorflow-lite::tensorflow-lite)
target_link_options(${module} PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.lds")

configure_file(__init__.py.in __init__.py @ONLY)
install(TARGETS ${module} DESTINATION tflite_runtime)
install(
  FILES "${CMAKE_CURRENT_BINARY_DIR}/__init__.py" "${python}/interpreter.py"
    "${python}/metrics/metrics_interface.py" "${python}/metrics/metrics_portable.py"
  DESTINATION tflite_runtime
)
