# Installs the archive's contents. Upstream's own rules leave out headers that its public ones include.

set(libraries armnn armnnDelegate armnnOnnxParser armnnSerializer armnnTfLiteParser)
add_custom_target(libraries ALL DEPENDS ${libraries} ArmnnConverter)
foreach(target IN LISTS libraries)
  # Hidden, so that they cannot meet another copy in the process.
  target_link_options(${target} PRIVATE
    LINKER:--exclude-libs=libstdc++.a:libcompute.a:libprotobuf.a:libflatbuffers.a:libtflite_helpers.a
    LINKER:--no-undefined,--disable-new-dtags
  )
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES pthread)
endforeach()
set_target_properties(${libraries} PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
set_target_properties(ArmnnConverter PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/../lib)
install(TARGETS ${libraries} ArmnnConverter)

install(DIRECTORY "${armnn}/include/" DESTINATION include PATTERN armnnTestUtils EXCLUDE)
install(DIRECTORY "${armnn}/third-party/mapbox" DESTINATION include FILES_MATCHING PATTERN "*.hpp")
foreach(name client common)
  install(DIRECTORY "${armnn}/profiling/${name}/include" DESTINATION include/${name})
endforeach()
install(DIRECTORY "${armnn}/delegate/classic/include/" "${armnn}/delegate/common/include/" DESTINATION include)
foreach(name cxxopts fmt ghc half mapbox)
  file(GLOB texts "${armnn}/third-party/${name}/LICENSE*")
  list(FILTER texts EXCLUDE REGEX "[.]spdx$")
  install(FILES ${texts} DESTINATION share/licenses/${name})
endforeach()

install(FILES ArmnnConfig.cmake DESTINATION lib/cmake/Armnn)
configure_file(armnn.pc.in armnn.pc @ONLY)
install(FILES "${CMAKE_BINARY_DIR}/armnn.pc" DESTINATION lib/pkgconfig)
