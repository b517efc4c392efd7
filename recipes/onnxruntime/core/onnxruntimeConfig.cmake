# Defines onnxruntime::onnxruntime, as upstream's package does.
if(NOT TARGET onnxruntime::onnxruntime)
  get_filename_component(_onnxruntime_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(onnxruntime::onnxruntime SHARED IMPORTED)
  set_target_properties(onnxruntime::onnxruntime PROPERTIES
    IMPORTED_LOCATION "${_onnxruntime_prefix}/lib/libonnxruntime.so"
    INTERFACE_INCLUDE_DIRECTORIES "${_onnxruntime_prefix}/include/onnxruntime"
  )
  unset(_onnxruntime_prefix)
endif()
