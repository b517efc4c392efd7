# Installs the interpreter as the package that the project is named for.

set(package ${PROJECT_NAME})
set(python "${WHEELFORGE_SOURCES}/tensorflow/tensorflow/lite/python")
set(module _pywrap_tensorflow_interpreter_wrapper)
set(from_bazel "${WHEELFORGE_SOURCES}/bazel-bin/tensorflow/lite/python/interpreter_wrapper/${module}.so")
if(EXISTS "${WHEELFORGE_SOURCES}/bazel-bin")
  install(PROGRAMS "${from_bazel}" DESTINATION ${package})
else()
  include("${CMAKE_CURRENT_LIST_DIR}/module.cmake")
endif()

foreach(file interpreter.py metrics/metrics_interface.py metrics/metrics_portable.py)
  file(READ "${python}/${file}" text)
  string(REPLACE tflite_runtime ${package} text "${text}")
  # It tells users of tf.lite to move to another package, and nothing here is going away.
  string(REPLACE "warnings.warn(_INTERPRETER_DELETION_WARNING)" pass text "${text}")
  file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/${file}" "${text}")
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/${file}" DESTINATION ${package})
endforeach()
