# The baseline: upstream's project with the recipe's sources and options, and none of its speed-ups.
cmake_minimum_required(VERSION 3.28)
project(baseline LANGUAGES C CXX ASM)

set(ort "${WHEELFORGE_SOURCES}/onnxruntime")
add_compile_options(-w)
include("${CORE}/dependencies.cmake")
target_include_directories(Python::Module INTERFACE ${PYTHON_INCLUDES})
include("${CORE}/upstream.cmake")
add_custom_target(libraries ALL DEPENDS onnxruntime onnxruntime_providers_shared onnxruntime_pybind11_state)
