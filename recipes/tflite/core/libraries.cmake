# Links and installs the libraries, and sets `public_headers` and `public_options`.

# Appends to `found` the compiled targets that `target` links, directly or not, itself included.
function(collect_libraries target)
  if(NOT TARGET "${target}")
    return()
  endif()
  get_target_property(real ${target} ALIASED_TARGET)
  if(real)
    set(target ${real})
  endif()
  if(target IN_LIST seen)
    return()
  endif()
  list(APPEND seen ${target})
  get_target_property(type ${target} TYPE)
  if(type STREQUAL "STATIC_LIBRARY")
    list(APPEND found ${target})
  endif()
  get_target_property(links ${target} INTERFACE_LINK_LIBRARIES)
  foreach(link IN LISTS links)
    string(REGEX REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1" link "${link}")
    collect_libraries("${link}")
  endforeach()
  return(PROPAGATE found seen)
endfunction()

# One static library holds TFLite and all that it needs, so that users link it with no list to order.
collect_libraries(tensorflow-lite)
list(TRANSFORM found REPLACE "(.+)" "$<TARGET_FILE:\\1>" OUTPUT_VARIABLE archives)
add_custom_command(
  OUTPUT libtensorflowlite.a
  COMMAND "${CMAKE_COMMAND}" -E rm -f libtensorflowlite.a
  COMMAND "${CMAKE_AR}" qcLD libtensorflowlite.a ${archives}
  DEPENDS ${found}
  VERBATIM
)
add_custom_target(static_library ALL DEPENDS libtensorflowlite.a)

function(add_shared_library name exports)
  file(TOUCH "${CMAKE_CURRENT_BINARY_DIR}/empty.cc")
  add_library(${name} SHARED "${CMAKE_CURRENT_BINARY_DIR}/empty.cc")
  target_link_libraries(${name} PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,tensorflow-lite>")
  target_link_options(${name} PRIVATE "LINKER:--version-script=${exports}" LINKER:--no-undefined)
  install(TARGETS ${name})
endfunction()
add_shared_library(tensorflowlite "${lite}/tflite_version_script.lds")
add_shared_library(tensorflowlite_c "${lite}/c/version_script.lds")

# The C API is part of the same static library.
file(CREATE_LINK libtensorflowlite.a "${CMAKE_CURRENT_BINARY_DIR}/libtensorflowlite_c.a" SYMBOLIC)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/libtensorflowlite.a" "${CMAKE_CURRENT_BINARY_DIR}/libtensorflowlite_c.a" TYPE LIB)

get_target_property(headers tensorflow-lite SOURCES)
list(FILTER headers INCLUDE REGEX "[.]h$")
list(FILTER headers EXCLUDE REGEX "/tensorflow/lite/.*acceleration/") # their code is left out
set(public_headers "")
foreach(header IN LISTS headers)
  cmake_path(RELATIVE_PATH header BASE_DIRECTORY "${tensorflow}")
  list(APPEND public_headers ${header})
endforeach()

# What upstream's target hands to its users: some headers lay their classes out by it.
get_target_property(public_options tensorflow-lite INTERFACE_COMPILE_OPTIONS)
