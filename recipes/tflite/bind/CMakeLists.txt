# Installs what goes into the wheel.
cmake_minimum_required(VERSION 3.28)
project(tflite_runtime LANGUAGES CXX)

set(python "${WHEELFORGE_SOURCES}/tensorflow/tensorflow/lite/python")
set(module _pywrap_tensorflow_interpreter_wrapper)
set(from_bazel "${WHEELFORGE_SOURCES}/bazel-bin/tensorflow/lite/python/interpreter_wrapper/${module}.so")
if(EXISTS "${WHEELFORGE_SOURCES}/bazel-bin")
  install(PROGRAMS "${from_bazel}" DESTINATION tflite_runtime)
else()
  include(module.cmake)
endif()

configure_file(__init__.py.in __init__.py @ONLY)
install(
  FILES "${CMAKE_CURRENT_BINARY_DIR}/__init__.py" "${python}/interpreter.py"
    "${python}/metrics/metrics_interface.py" "${python}/metrics/metrics_portable.py"
  DESTINATION tflite_runtime
)
