# Configure with -DCMAKE_PREFIX_PATH=<the unpacked archive>.
cmake_minimum_required(VERSION 3.18)
project(armnn_examples LANGUAGES CXX)
find_package(Armnn CONFIG REQUIRED)

add_executable(infer_cc infer.cc)
target_compile_features(infer_cc PRIVATE cxx_std_17)
target_link_libraries(infer_cc PRIVATE Armnn::armnnOnnxParser Armnn::armnnTfLiteParser Armnn::Armnn)
