# Wraps upstream's own CMake project. Every variant links what this compiles.
cmake_minimum_required(VERSION 3.28)
project(tflite LANGUAGES C CXX ASM)

set(tensorflow "${WHEELFORGE_SOURCES}/tensorflow")
set(lite "${tensorflow}/tensorflow/lite")
set(CMAKE_CXX_STANDARD 17)
# Warnings in upstream's code are nothing that a user of this recipe can act on.
# Some of XNNPACK's kernels mix pointer types, which new compilers refuse even with -w.
add_compile_options(-w $<$<COMPILE_LANGUAGE:C>:-Wno-incompatible-pointer-types>)

include(upstream.cmake)
include(speed.cmake)
include(install.cmake)
