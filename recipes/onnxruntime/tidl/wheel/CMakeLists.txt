# The stock wheel's project, under TI's name for the distribution.
cmake_minimum_required(VERSION 3.28)
project(onnxruntime_tidl_wheel LANGUAGES CXX)
add_subdirectory("${WHEELFORGE_RECIPE}/bind" bind)
