cmake_minimum_required(VERSION 3.28)
project(onnxruntime_wheel LANGUAGES CXX)
include(module.cmake)
include(package.cmake)
