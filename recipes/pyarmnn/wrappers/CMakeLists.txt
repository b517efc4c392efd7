# Runs SWIG, and installs the Python package with its wrappers as the contents of the sdist.
cmake_minimum_required(VERSION 3.28)
project(pyarmnn_wrappers LANGUAGES NONE)

set(armnn "${WHEELFORGE_SOURCES}/armnn")
set(bindings "${armnn}/python/pyarmnn")
if(NOT EXISTS "${bindings}") # a vendor's tree of the bindings alone
  set(bindings "${armnn}")
endif()
set(includes "${armnn}/include")
if(EXISTS "${WHEELFORGE_SOURCES}/existing")
  set(includes "${WHEELFORGE_SOURCES}/existing/usr/include")
endif()

# The pinned SWIG is not where it was built to be.
cmake_path(GET WHEELFORGE_TOOL_SWIG PARENT_PATH programs)
file(GLOB_RECURSE library "${programs}/../share/swig*/swig.swg")
if(library)
  cmake_path(GET library PARENT_PATH library)
  set(ENV{SWIG_LIB} "${library}")
endif()
execute_process(COMMAND "${WHEELFORGE_TOOL_SWIG}" -version OUTPUT_VARIABLE banner)
if(NOT banner MATCHES "SWIG Version 4[.]")
  message(FATAL_ERROR "SWIG_EXECUTABLE is not SWIG 4, which PyArmNN needs. Unset it to use the pinned one.")
endif()

set(package "${CMAKE_BINARY_DIR}/pyarmnn")
file(COPY "${bindings}/src/pyarmnn" DESTINATION "${CMAKE_BINARY_DIR}" NO_SOURCE_PERMISSIONS)
# Upstream catches only Arm NN's own exceptions, and any other would abort Python.
file(READ "${package}/swig/standard_header.i" text)
string(REPLACE "catch (const armnn::Exception& e)" "catch (const std::exception& e)" text "${text}")
file(WRITE "${package}/swig/standard_header.i" "${text}")
file(GLOB interfaces RELATIVE "${package}/swig" "${package}/swig/armnn*.i")
foreach(interface IN LISTS interfaces)
  cmake_path(GET interface STEM name)
  execute_process(
    COMMAND "${WHEELFORGE_TOOL_SWIG}" -c++ -python "-I${includes}" -Iswig -o _generated/${name}_wrap.cpp swig/${interface}
    WORKING_DIRECTORY "${package}" COMMAND_ERROR_IS_FATAL ANY
  )
endforeach()

install(DIRECTORY "${package}" DESTINATION sdist/src PATTERN swig EXCLUDE PATTERN "*.so" EXCLUDE)
install(FILES "${armnn}/LICENSE" DESTINATION sdist)
