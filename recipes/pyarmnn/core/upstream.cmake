# Adds upstream's project. It writes generated files among its sources, so it gets a copy of them.

foreach(option BUILD_ARMNN_SERIALIZER BUILD_CLASSIC_DELEGATE BUILD_ONNX_PARSER BUILD_TF_LITE_PARSER)
  set(${option} ON CACHE BOOL "")
endforeach()
foreach(option
  ARMNN_SAMPLE_APPS_ENABLED BUILD_BASE_PIPE_SERVER BUILD_DELEGATE_JNI_INTERFACE BUILD_GATORD_MOCK
  BUILD_TIMELINE_DECODER BUILD_UNIT_TESTS USE_CCACHE
)
  set(${option} OFF CACHE BOOL "")
endforeach()

set(armnn "${CMAKE_BINARY_DIR}/source")
file(COPY "${WHEELFORGE_SOURCES}/armnn/" DESTINATION "${armnn}" NO_SOURCE_PERMISSIONS PATTERN test EXCLUDE)
wheelforge_quote_commands()
add_subdirectory("${armnn}" armnn EXCLUDE_FROM_ALL)
