# Installs the static libraries, and the same two lists that the Bazel build makes.

include("${WHEELFORGE_RECIPE}/cmake/merge.cmake")
install_dependencies(libdependencies.a tensorflow-lite)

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

foreach(name headers options)
  list(JOIN public_${name} "\n" lines)
  file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/${name}.txt" "${lines}\n")
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/${name}.txt" DESTINATION wheelforge)
endforeach()
