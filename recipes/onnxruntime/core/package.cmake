# Installs the archive's contents. Upstream's own rules write a fixed prefix into the pkg-config file.

add_custom_target(libraries ALL DEPENDS onnxruntime onnxruntime_providers_shared)
set_property(TARGET onnxruntime PROPERTY PUBLIC_HEADER "")
install(TARGETS onnxruntime onnxruntime_providers_shared)
# The C and C++ API, and each provider's factory.
file(GLOB headers "${ort}/include/onnxruntime/core/session/onnxruntime_*.h")
get_directory_property(providers DIRECTORY "${ort}/cmake" DEFINITION ONNXRUNTIME_PROVIDER_NAMES)
foreach(provider IN LISTS providers)
  file(GLOB factories "${ort}/include/onnxruntime/core/providers/${provider}/*.h")
  list(APPEND headers ${factories})
endforeach()
install(FILES ${headers} DESTINATION include/onnxruntime)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(onnxruntimeConfigVersion.cmake VERSION ${ort_version} COMPATIBILITY SameMajorVersion)
install(
  FILES onnxruntimeConfig.cmake "${CMAKE_BINARY_DIR}/onnxruntimeConfigVersion.cmake"
  DESTINATION lib/cmake/onnxruntime
)
configure_file(libonnxruntime.pc.in libonnxruntime.pc @ONLY)
install(FILES "${CMAKE_BINARY_DIR}/libonnxruntime.pc" DESTINATION lib/pkgconfig)
