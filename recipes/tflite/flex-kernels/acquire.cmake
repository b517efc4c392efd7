# Ties TFLite to the flex library. No linker looks in a static library for a symbol that it has a weak
# default of, so acquire.cc is joined to the member that holds the default.

add_library(acquire OBJECT "${CMAKE_CURRENT_LIST_DIR}/acquire.cc")
target_compile_options(acquire PRIVATE -w)
set(joined "${CMAKE_CURRENT_BINARY_DIR}/interpreter_builder.cc.o")
add_custom_command(
  OUTPUT "${joined}"
  COMMAND "${CMAKE_AR}" x --output=flex "${original}" interpreter_builder.cc.o
  COMMAND "${CMAKE_LINKER}" -r -o "${joined}" $<TARGET_OBJECTS:acquire> flex/interpreter_builder.cc.o
  DEPENDS $<TARGET_OBJECTS:acquire>
  VERBATIM
)
list(APPEND replacements "${joined}")
list(APPEND needed tensorflowlite_flex)
