# Gives upstream's project its dependencies from the pinned sources.

include("${WHEELFORGE_HELPERS}")
foreach(name onnx protobuf re2)
  wheelforge_take(${name})
endforeach()
wheelforge_take(abseil_cpp abseil)
wheelforge_take(pytorch_cpuinfo cpuinfo)
set(safeint_SOURCE_DIR "${WHEELFORGE_SOURCES}/safeint" CACHE PATH "")

# Of these only headers are used, or nothing. FetchContent adds no project from an empty folder.
file(MAKE_DIRECTORY "${CMAKE_BINARY_DIR}/empty")
foreach(name date dlpack eigen flatbuffers gsl mp11 nlohmann_json pybind11_project utf8_range)
  wheelforge_take(${name} "${CMAKE_BINARY_DIR}/empty")
endforeach()
function(add_headers target folder)
  add_library(${target} INTERFACE IMPORTED GLOBAL)
  target_include_directories(${target} INTERFACE "${WHEELFORGE_SOURCES}/${folder}")
endfunction()
add_headers(Boost::mp11 mp11/include)
add_headers(date::date date/include)
add_headers(dlpack::dlpack dlpack/include)
add_headers(Eigen3::Eigen eigen)
add_headers(flatbuffers flatbuffers/include)
add_headers(Microsoft.GSL::GSL gsl/include)
add_headers(nlohmann_json::nlohmann_json json/single_include)

# The binding is configured here, and compiled for each Python by the project in bind/.
set(CMAKE_DISABLE_FIND_PACKAGE_Python ON)
foreach(target Python::Module Python::NumPy pybind11::module)
  add_library(${target} INTERFACE IMPORTED GLOBAL)
endforeach()

# Other names for the same things, in the releases that TI's fork has branches of.
wheelforge_take(google_nsync nsync)
wheelforge_take(microsoft_wil "${CMAKE_BINARY_DIR}/empty")
wheelforge_take(safeint)
add_headers(date_interface date/include)
set(onnxruntime_USE_PREINSTALLED_EIGEN ON CACHE BOOL "")
set(eigen_SOURCE_PATH "${WHEELFORGE_SOURCES}/eigen")
set(Python3_EXECUTABLE "${Python_EXECUTABLE}")

set(ONNX_CUSTOM_PROTOC_EXECUTABLE "${WHEELFORGE_TOOL_PROTOC}" CACHE STRING "")
set(PYTHON_EXECUTABLE "${Python_EXECUTABLE}" CACHE FILEPATH "")
set(protobuf_WITH_ZLIB OFF CACHE BOOL "")
set(ABSL_ENABLE_INSTALL ON CACHE BOOL "") # RE2 exports targets that name abseil's
