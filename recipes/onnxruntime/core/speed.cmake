# Makes upstream's targets compile faster. Optimisation levels and instruction sets stay upstream's.

# --- Parse the headers that most files share once.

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
wheelforge_precompile(precompiled/standard.h ${libraries})
wheelforge_precompile(precompiled/schemas.h onnx)
foreach(target framework graph optimizer session) # their definitions differ
  wheelforge_precompile(precompiled/graphs.h onnxruntime_${target})
endforeach()
wheelforge_precompile(precompiled/kernels.h onnxruntime_providers)

# --- Compile in batches, so that the templates that files share are instantiated once.

include(alone.cmake)
foreach(target common framework graph optimizer providers session)
  wheelforge_batch(onnxruntime_${target} 14 "${alone}")
endforeach()
