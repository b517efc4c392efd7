# Installs tflite's interpreter as ai_edge_litert, with the schema module.
cmake_minimum_required(VERSION 3.28)
project(ai_edge_litert LANGUAGES CXX)

set(flex_name libai_edge_litert_flex.so)
include("${WHEELFORGE_RECIPE}/bind/package.cmake")

configure_file(__init__.py.in __init__.py @ONLY)
install(
  FILES "${CMAKE_CURRENT_BINARY_DIR}/__init__.py" "${WHEELFORGE_SOURCES}/litert-schema/schema_py_generated.py"
  DESTINATION ai_edge_litert
)
