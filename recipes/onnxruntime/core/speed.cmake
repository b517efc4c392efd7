# Makes upstream's targets compile faster. Optimisation levels and instruction sets stay upstream's.

# --- Parse the headers that most files share once.

# The first target builds the header, and the others use its copy.
function(precompile header first)
  target_precompile_headers(${first} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${CMAKE_CURRENT_SOURCE_DIR}/precompiled/${header}>")
  target_compile_options(${first} PRIVATE "SHELL:-Xclang -fno-pch-timestamp") # for ccache
  foreach(target IN LISTS ARGN)
    target_precompile_headers(${target} REUSE_FROM ${first})
  endforeach()
endfunction()

function(static_libraries_in folder result)
  get_directory_property(targets DIRECTORY "${folder}" BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type STREQUAL "STATIC_LIBRARY")
      list(APPEND ${result} ${target})
    endif()
  endforeach()
  get_directory_property(folders DIRECTORY "${folder}" SUBDIRECTORIES)
  foreach(each IN LISTS folders)
    static_libraries_in("${each}" ${result})
  endforeach()
  return(PROPAGATE ${result})
endfunction()

file(CONFIGURE OUTPUT empty.cc CONTENT "")
add_library(standard_headers OBJECT EXCLUDE_FROM_ALL "${CMAKE_BINARY_DIR}/empty.cc")
set(libraries standard_headers libprotobuf-lite re2)
static_libraries_in("${WHEELFORGE_SOURCES}/abseil" libraries)
set_target_properties(${libraries} PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS ON)
precompile(standard.h ${libraries})
precompile(schemas.h onnx)
foreach(target framework graph optimizer session) # their definitions differ
  precompile(graphs.h onnxruntime_${target})
endforeach()
precompile(kernels.h onnxruntime_providers)

# --- Compile in batches, so that the templates that files share are instantiated once.

include(alone.cmake)
# A batch holds neighbours of one folder, which share the most.
function(compile_in_batches target size)
  get_target_property(folder ${target} SOURCE_DIR)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "[.]cc$")
  set(number 0)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${folder}")
    math(EXPR batch "${number} / ${size}")
    math(EXPR number "${number} + 1")
    if(NOT source MATCHES "/(${alone})[.]cc$")
      set_source_files_properties("${source}" TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${batch})
    endif()
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

foreach(target common framework graph optimizer providers session)
  compile_in_batches(onnxruntime_${target} 14)
endforeach()
