# Answers upstream's searches with the pinned sources.

# Upstream exports its targets, and may then link only imported ones of ours.
function(offer variable)
  add_library(given::${variable} INTERFACE IMPORTED GLOBAL)
  target_link_libraries(given::${variable} INTERFACE ${ARGN})
  set(${variable} given::${variable} CACHE STRING "")
endfunction()
function(folder variable path)
  set(${variable} "${WHEELFORGE_SOURCES}/${path}" CACHE PATH "")
endfunction()

folder(CXXOPTS_INCLUDE armnn/third-party)
folder(GHC_INCLUDE armnn/third-party)

folder(FLATBUFFERS_INCLUDE_PATH flatbuffers/include)
folder(Flatbuffers_INCLUDE_DIR flatbuffers/include)
set(FLATC "${WHEELFORGE_TOOL_FLATC}" CACHE FILEPATH "")
add_library(flatbuffers STATIC "${WHEELFORGE_SOURCES}/flatbuffers/src/util.cpp")
target_include_directories(flatbuffers PUBLIC "${FLATBUFFERS_INCLUDE_PATH}")
offer(FLATBUFFERS_LIBRARY flatbuffers)
offer(Flatbuffers_LIB flatbuffers)

# The delegate calls a few helpers of TFLite's. Upstream would link all of it, kernels included.
folder(TENSORFLOW_ROOT tensorflow)
folder(TfLite_INCLUDE_DIR tensorflow)
folder(TfLite_Schema_INCLUDE_PATH tensorflow/tensorflow/lite/schema)
folder(TF_LITE_SCHEMA_INCLUDE_PATH tensorflow/tensorflow/lite/schema)
set(files array core/c/common kernels/kernel_util minimal_logging minimal_logging_default)
list(TRANSFORM files REPLACE "(.+)" "${TENSORFLOW_ROOT}/tensorflow/lite/\\1.cc")
add_library(tflite_helpers STATIC ${files})
target_include_directories(tflite_helpers PRIVATE "${TENSORFLOW_ROOT}")
offer(TfLite_LIB tflite_helpers)
file(CONFIGURE OUTPUT modules/FindTfLite.cmake CONTENT "")
list(PREPEND CMAKE_MODULE_PATH "${CMAKE_BINARY_DIR}/modules")

# The parser reads text too, which ONNX gave up in 1.7 by asking for protobuf's lite runtime.
file(READ "${WHEELFORGE_SOURCES}/onnx/onnx/onnx.proto" schema)
string(REPLACE "option optimize_for = LITE_RUNTIME;" "" schema "${schema}")
set(ONNX_GENERATED_SOURCES "${CMAKE_BINARY_DIR}/generated" CACHE PATH "")
file(WRITE "${ONNX_GENERATED_SOURCES}/onnx/onnx.proto" "${schema}")
execute_process(
  COMMAND "${WHEELFORGE_TOOL_PROTOC}" --cpp_out=. onnx/onnx.proto
  WORKING_DIRECTORY "${ONNX_GENERATED_SOURCES}" COMMAND_ERROR_IS_FATAL ANY
)
wheelforge_add_protobuf()
folder(PROTOBUF_INCLUDE_DIRS protobuf/src)
offer(PROTOBUF_LIBRARY_RELEASE libprotobuf)

if(EXISTS "${WHEELFORGE_SOURCES}/compute-library")
  set(ARMCOMPUTENEON ON CACHE BOOL "")
  folder(ARMCOMPUTE_INCLUDE compute-library)
  folder(HALF_INCLUDE compute-library/include)
  folder(OPENCL_INCLUDE compute-library/include)
  file(GLOB parts "${WHEELFORGE_SOURCES}/compute*/lib/libcompute.a")
  offer(ARMCOMPUTE_LIBRARIES ${parts} pthread)
endif()
