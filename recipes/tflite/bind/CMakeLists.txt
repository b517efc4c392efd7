# Installs what goes into the wheel.
cmake_minimum_required(VERSION 3.28)
project(tflite_runtime LANGUAGES CXX)

include(package.cmake)
configure_file(__init__.py.in __init__.py @ONLY)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/__init__.py" DESTINATION tflite_runtime)
