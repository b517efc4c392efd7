# Wraps upstream's own CMake project. Every variant links what this compiles.
cmake_minimum_required(VERSION 3.28)
project(tflite LANGUAGES C CXX ASM)

set(tensorflow "${WHEELFORGE_SOURCES}/tensorflow")
set(lite "${tensorflow}/tensorflow/lite")
set(CMAKE_CXX_STANDARD 17)
# Warnings in upstream's code are nothing that a user of this recipe can act on.
add_compile_options(-w)

include(upstream.cmake)
include(speed.cmake)
include(install.cmake)
