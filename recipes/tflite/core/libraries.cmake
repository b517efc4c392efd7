# Links and installs the libraries. Variants replace members of TFLite's static library first.

set(CMAKE_CXX_STANDARD 17)
set(original "${compiled}/lib/libtensorflow-lite.a")
set(dependencies "${compiled}/lib/libdependencies.a")
set(replacements "") # object files, named as the members are
set(needed "") # shared libraries
set(hidden "") # linker options

if(WHEELFORGE_KEPT)
  include("${WHEELFORGE_RECIPE}/trim/trim.cmake")
endif()
if(TFLITE_FLEX)
  add_subdirectory("${WHEELFORGE_RECIPE}/flex-kernels" flex)
  include("${WHEELFORGE_RECIPE}/flex-kernels/acquire.cmake")
endif()

# The installed static library holds TFLite, its C API and all that they need.
set(own "${CMAKE_CURRENT_BINARY_DIR}/libown.a")
set(static "${CMAKE_CURRENT_BINARY_DIR}/libtensorflowlite.a")
add_custom_command(
  OUTPUT "${own}" "${static}"
  COMMAND "${CMAKE_COMMAND}" -E copy "${original}" "${own}"
  COMMAND "${CMAKE_AR}" rD "${own}" ${replacements}
  COMMAND "${CMAKE_AR}" qcLD "${static}" "${own}" "${dependencies}"
  DEPENDS ${replacements}
  COMMAND_EXPAND_LISTS VERBATIM
)
add_custom_target(static_library DEPENDS "${static}")
file(CREATE_LINK libtensorflowlite.a "${CMAKE_CURRENT_BINARY_DIR}/libtensorflowlite_c.a" SYMBOLIC)
install(FILES "${static}" "${CMAKE_CURRENT_BINARY_DIR}/libtensorflowlite_c.a" TYPE LIB)

function(add_shared_library name exports)
  file(TOUCH "${CMAKE_CURRENT_BINARY_DIR}/empty.cc")
  add_library(${name} SHARED "${CMAKE_CURRENT_BINARY_DIR}/empty.cc")
  add_dependencies(${name} static_library)
  target_link_libraries(${name} PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,${own}>" "${dependencies}" ${needed} dl pthread)
  target_link_options(${name} PRIVATE "LINKER:--version-script=${exports}" ${ARGN} LINKER:--no-undefined)
  if(needed)
    set_target_properties(${name} PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
  endif()
  install(TARGETS ${name})
endfunction()
add_shared_library(tensorflowlite "${lite}/tflite_version_script.lds" ${hidden})
add_shared_library(tensorflowlite_c "${lite}/c/version_script.lds")
