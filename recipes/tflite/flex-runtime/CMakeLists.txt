# Compiles what no model changes: TensorFlow's portable runtime, the flex delegate and their dependencies.
# It also installs an index of the operators in the files that it leaves to flex-kernels.
cmake_minimum_required(VERSION 3.28)
project(flex_runtime LANGUAGES C CXX)

set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
include("${WHEELFORGE_RECIPE}/flex-common/settings.cmake")
include(dependencies.cmake)

function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY "${tensorflow}" COMMAND_ERROR_IS_FATAL ANY)
endfunction()

run("${Python_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/list_files.py" "${CMAKE_CURRENT_BINARY_DIR}")
file(STRINGS "${CMAKE_CURRENT_BINARY_DIR}/protos.txt" protos)

file(WRITE "${generated}/tensorflow/core/framework/registration/options.h" "#define TF_OPTION_REGISTRATION_V2() 0\n")
configure_file(proto_text.h "${generated}/tensorflow/core/framework/attr_value.pb_text.h" COPYONLY)
foreach(name tensor types)
  file(TOUCH "${generated}/tensorflow/core/framework/${name}.pb_text.h")
endforeach()
foreach(name any duration source_context type wrappers)
  if(NOT EXISTS "${WHEELFORGE_SOURCES}/protobuf/src/google/protobuf/${name}.pb.h") # Chromium's copy lacks them
    list(APPEND protos google/protobuf/${name}.proto)
  endif()
endforeach()
list(TRANSFORM protos REPLACE "^third_party/xla/" "") # as others import them
run("${WHEELFORGE_TOOL_PROTOC}" -I. -Ithird_party/xla "-I${WHEELFORGE_SOURCES}/protobuf/src" "--cpp_out=${generated}" ${protos})
# The pinned protoc may be another patch release, which writes the same code but for this check.
file(GLOB_RECURSE headers "${generated}/*.pb.h")
foreach(header IN LISTS headers)
  file(READ "${header}" text)
  string(REGEX REPLACE "#if PROTOBUF_VERSION != 6033[0-9]+" "#if PROTOBUF_VERSION / 1000 != 6033" text "${text}")
  file(WRITE "${header}" "${text}")
endforeach()
install(DIRECTORY "${generated}/" DESTINATION include FILES_MATCHING PATTERN "*.h")

file(GLOB runtime "${CMAKE_CURRENT_BINARY_DIR}/Unity/*.cc")
add_library(runtime STATIC ${runtime})
compile_as_tensorflow(runtime -Os "${CMAKE_CURRENT_SOURCE_DIR}/common_headers.h")

# Each message registers itself, so they stay apart: the linker then takes only those in use.
# Those of servers, GPUs and saved models are included, but never linked.
list(FILTER protos EXCLUDE REGEX "(^|/)xla/[^t]|_service[.]|/(master|worker|meta_graph|struct|api_def|op_performance_data|dnn|autotuning|conv_parameters)[.]|_object_graph")
list(TRANSFORM protos REPLACE "(.+)[.]proto" "${generated}/\\1.pb.cc")
add_library(messages STATIC ${protos})
compile_as_tensorflow(messages -Os "${CMAKE_CURRENT_SOURCE_DIR}/message_headers.h")

target_link_libraries(runtime PUBLIC messages ${dependencies})
include("${WHEELFORGE_RECIPE}/cmake/merge.cmake")
install_dependencies(libdependencies.a runtime)

list(TRANSFORM tensorflow_includes PREPEND -I OUTPUT_VARIABLE includes)
list(TRANSFORM tensorflow_definitions PREPEND -D OUTPUT_VARIABLE definitions)
separate_arguments(flags UNIX_COMMAND "${CMAKE_CXX_FLAGS}")
add_custom_target(index ALL
  COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/index.py" "${CMAKE_CURRENT_BINARY_DIR}"
    "${CMAKE_CXX_COMPILER}" "--target=${CMAKE_CXX_COMPILER_TARGET}" "--sysroot=${CMAKE_SYSROOT}" ${flags} ${includes} ${definitions}
  WORKING_DIRECTORY "${tensorflow}"
  VERBATIM
)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/index.json" DESTINATION .)
