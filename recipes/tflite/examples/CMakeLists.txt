# Configure with -DCMAKE_PREFIX_PATH=<the unpacked archive>.
cmake_minimum_required(VERSION 3.18)
project(tflite_examples LANGUAGES C CXX)
find_package(tensorflow-lite CONFIG REQUIRED)

add_executable(infer_c_shared infer.c)
target_link_libraries(infer_c_shared PRIVATE tensorflow-lite::tensorflowlite_c)

add_executable(infer_cxx_shared infer.cc)
target_link_libraries(infer_cxx_shared PRIVATE tensorflow-lite::tensorflowlite)

# An archive built with Bazel has no static library.
if(TARGET tensorflow-lite::tensorflow-lite)
  add_executable(infer_c_static infer.c)
  target_link_libraries(infer_c_static PRIVATE tensorflow-lite::tensorflow-lite)

  add_executable(infer_cxx_static infer.cc)
  target_link_libraries(infer_cxx_static PRIVATE tensorflow-lite::tensorflow-lite)
endif()
