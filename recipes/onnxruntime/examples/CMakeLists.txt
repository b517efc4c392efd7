# Configure with -DCMAKE_PREFIX_PATH=<the unpacked archive>.
cmake_minimum_required(VERSION 3.18)
project(onnxruntime_examples LANGUAGES C)
find_package(onnxruntime CONFIG REQUIRED)

add_executable(infer_c infer.c)
target_link_libraries(infer_c PRIVATE onnxruntime::onnxruntime)
