cmake_minimum_required(VERSION 3.28)
project(tiny NONE)
install(PROGRAMS "${WHEELFORGE_SOURCES}/bazel-bin/libtiny.so" TYPE LIB)
