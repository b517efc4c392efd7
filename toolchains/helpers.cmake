# Functions for recipes: include("${WHEELFORGE_HELPERS}"). docs/recipes.md lists them.
include_guard(GLOBAL)

# Gives FetchContent's dependency `name` a pinned source: its namesake, or the folder that follows.
function(wheelforge_take name)
  set(folder "${WHEELFORGE_SOURCES}/${name}")
  if(ARGN)
    cmake_path(ABSOLUTE_PATH ARGV1 BASE_DIRECTORY "${WHEELFORGE_SOURCES}" OUTPUT_VARIABLE folder)
  endif()
  string(TOUPPER ${name} upper)
  set(FETCHCONTENT_SOURCE_DIR_${upper} "${folder}" CACHE PATH "")
endfunction()

# Gives all later custom commands VERBATIM, without which the shell reads an apostrophe in the cache's path.
# Call it only once.
function(wheelforge_quote_commands)
  function(add_custom_command)
    cmake_parse_arguments(PARSE_ARGV 0 given VERBATIM "" "")
    _add_custom_command(${given_UNPARSED_ARGUMENTS} VERBATIM)
  endfunction()
endfunction()

# Precompiles `headers` for the C++ files of the first target. The other targets use its copy.
function(wheelforge_precompile headers first)
  foreach(header IN LISTS headers)
    if(header MATCHES "^<(.+)>$")
      set(header "<${CMAKE_MATCH_1}$<ANGLE-R>")
    else()
      cmake_path(ABSOLUTE_PATH header)
    endif()
    target_precompile_headers(${first} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${header}>")
  endforeach()
  target_compile_options(${first} PRIVATE "SHELL:-Xclang -fno-pch-timestamp") # for ccache
  foreach(target IN LISTS ARGN)
    target_precompile_headers(${target} REUSE_FROM ${first})
  endforeach()
endfunction()

# Compiles neighbouring C++ files `size` at a time, so that the templates they share are instantiated once.
# Files whose name without its suffix matches `alone` stay apart, and move no other to another batch.
function(wheelforge_batch target size alone)
  get_target_property(folder ${target} SOURCE_DIR)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "[.](cc|cpp)$")
  set(number 0)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${folder}")
    math(EXPR batch "${number} / ${size}")
    math(EXPR number "${number} + 1")
    if(NOT source MATCHES "/(${alone})[.](cc|cpp)$")
      set_source_files_properties("${source}" TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${batch})
    endif()
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

# Adds the target libprotobuf, for programs that read messages once: small, and with no JSON or time helpers.
function(wheelforge_add_protobuf)
  foreach(option BUILD_TESTS BUILD_PROTOC_BINARIES BUILD_SHARED_LIBS INSTALL WITH_ZLIB)
    set(protobuf_${option} OFF CACHE BOOL "")
  endforeach()
  add_subdirectory("${WHEELFORGE_SOURCES}/protobuf" protobuf EXCLUDE_FROM_ALL)
  get_target_property(files libprotobuf SOURCES)
  list(FILTER files EXCLUDE REGEX "/util/(internal/|json|time|type_resolver|field_mask|delimited)|/compiler/")
  list(FILTER files EXCLUDE REGEX "/(api|type|struct|field_mask|source_context|empty|timestamp)[.]pb[.]cc")
  set_property(TARGET libprotobuf PROPERTY SOURCES ${files})
  target_compile_options(libprotobuf PRIVATE -Os)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    set(headers extension_set generated_message_reflection map_field_inl reflection_ops wire_format)
    list(TRANSFORM headers REPLACE "(.+)" "<google/protobuf/\\1.h>")
    wheelforge_precompile("${headers}" libprotobuf)
  endif()
endfunction()
