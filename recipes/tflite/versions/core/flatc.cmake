# Builds flatc for this machine. The XNNPACK delegate needs a header that it generates, and such a
# header accepts only the FlatBuffers version that made it.

set(TFLITE_HOST_TOOLS_DIR "${CMAKE_CURRENT_BINARY_DIR}/host" CACHE PATH "")
# Upstream's own search for it would look only in the toolchain's folders.
set(FLATC_BIN "${TFLITE_HOST_TOOLS_DIR}/flatc" CACHE FILEPATH "")

# It runs once, so it is not worth optimising.
execute_process(
  COMMAND "${CMAKE_COMMAND}" -S "${WHEELFORGE_SOURCES}/flatbuffers" -B "${TFLITE_HOST_TOOLS_DIR}"
    --toolchain "${WHEELFORGE_HOST_TOOLCHAIN_FILE}" -DCMAKE_BUILD_TYPE=None -DFLATBUFFERS_BUILD_TESTS=OFF
  COMMAND_ERROR_IS_FATAL ANY
)
execute_process(
  COMMAND "${CMAKE_COMMAND}" --build "${TFLITE_HOST_TOOLS_DIR}" --target flatc
  COMMAND_ERROR_IS_FATAL ANY
)
