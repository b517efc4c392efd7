# Defines Armnn::Armnn, as upstream's package does, and a target for each parser.
get_filename_component(_armnn_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
foreach(_armnn_name Armnn armnnOnnxParser armnnSerializer armnnTfLiteParser)
  if(NOT TARGET Armnn::${_armnn_name})
    string(REPLACE Armnn armnn _armnn_file ${_armnn_name})
    add_library(Armnn::${_armnn_name} SHARED IMPORTED)
    set_target_properties(Armnn::${_armnn_name} PROPERTIES
      IMPORTED_LOCATION "${_armnn_prefix}/lib/lib${_armnn_file}.so"
      INTERFACE_INCLUDE_DIRECTORIES "${_armnn_prefix}/include"
    )
  endif()
endforeach()
set(ARMNN_LIBRARIES Armnn::Armnn)
