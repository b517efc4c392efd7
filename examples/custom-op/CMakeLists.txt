cmake_minimum_required(VERSION 3.18...4.1)
project(softsign_op LANGUAGES CXX)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(tensorflow-lite CONFIG REQUIRED)

pybind11_add_module(softsign_op softsign.cc)
# From the static library the linker takes just the few helpers that the operator calls.
target_link_libraries(softsign_op PRIVATE tensorflow-lite::tensorflow-lite)
target_link_options(softsign_op PRIVATE LINKER:--exclude-libs,ALL)
install(TARGETS softsign_op DESTINATION .)
