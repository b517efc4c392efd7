# Compiles upstream's two lists of built-in operators again, with only the kept ones. The linker does the rest.

execute_process(
  COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_LIST_DIR}/kept.py" "${WHEELFORGE_KEPT}" trim/kept.h
  WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}"
  COMMAND_ERROR_IS_FATAL ANY
)
add_library(trimmed OBJECT "${lite}/core/kernels/register.cc" "${lite}/kernels/register_ref.cc")
target_include_directories(trimmed PRIVATE
  "${CMAKE_CURRENT_BINARY_DIR}/trim" "${tensorflow}" "${WHEELFORGE_SOURCES}/abseil" "${WHEELFORGE_SOURCES}/flatbuffers/include"
)
target_compile_options(trimmed PRIVATE -w -fno-exceptions ${public_options} "--include=${CMAKE_CURRENT_LIST_DIR}/filter.h")

list(APPEND replacements $<TARGET_OBJECTS:trimmed>)
list(APPEND hidden "LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/kernels.lds")
